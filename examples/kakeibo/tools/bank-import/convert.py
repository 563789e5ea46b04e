"""Print the withdrawals of a bank statement as kakeibo's CSV."""

import csv
import sys

with open(sys.argv[1], encoding="cp932", newline="") as file:
    print("date,category,yen")
    for row in csv.DictReader(file):
        if row["出金額"]:
            print(f"{row['日付'].replace('/', '-')},未分類,{row['出金額'].replace(',', '')}")
