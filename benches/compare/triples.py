"""How fast SPDZ makes triples, without a dealer and with one."""

from compare.benchmarks import Output
from compare.programs import Programs
from compare.selection import Selection

COLUMNS = ["Players", "Without a dealer", "With one"]
PLAYERS = [2, 3]


def triples(programs: Programs, selection: Selection) -> None:
    for players in PLAYERS:
        if selection.wants(f"SPDZ triples, {players} players"):
            cells = []
            for dealer in ("no", "a"):
                case = f"inner product, {players} players, {dealer} dealer"
                output = Output(programs, "spdz", case)
                rate, sent = output.number("checked triples"), output.number("bytes sent")
                cells.append(f"{round(rate, -3):,.0f}; {sent:,.0f} B")
            selection.section.add(str(players), *cells)
    selection.note(
        "Each cell has a player's checked triples per CPU-second, and the bytes it sends for each."
    )
