"""Print each month's totals by category."""

import csv
import sys
from collections import Counter


def totals(rows):
    sums = Counter()
    for row in rows:
        sums[row["date"][:7], row["category"]] += int(row["yen"])
    return sums


if __name__ == "__main__":
    with open(sys.argv[1], encoding="utf-8-sig", newline="") as file:
        for (month, category), yen in sorted(totals(csv.DictReader(file)).items()):
            print(f"{month}  {yen:>8,} 円  {category}")
