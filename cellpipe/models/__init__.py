"""Networks: bucket codes in, logits out."""
