"""From related tables to columns beside the main one: understood, partitioned, tried and chosen."""
