"""The keys of a join, which are the same for every contender."""


def half_shared(count: int) -> tuple[list[str], list[str]]:
    """Gives each of two parties `count` keys. The second's start halfway through the first's."""
    keys = [f"customer-{number:08}" for number in range(count // 2 + count)]
    return keys[:count], keys[count // 2 :]
