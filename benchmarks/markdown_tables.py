"""Tables that can be pasted into the docs."""


def table(title: str, *header: str) -> None:
    print(f"\n{title}\n")
    line(*header)
    line(*["---"] * len(header))


def line(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)
