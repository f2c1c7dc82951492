"""The shop's tools. They check nothing themselves."""

import sqlite3
from contextlib import closing
from decimal import Decimal
from typing import Any


def execute(sql: str, *values: object) -> list[dict[str, Any]]:
    with closing(sqlite3.connect("shop.db")) as database, database:
        database.row_factory = sqlite3.Row
        return [dict(row) for row in database.execute(sql, values)]


class Shop:
    """The tools for one customer, whom the application has signed in."""

    def __init__(self, customer: str) -> None:
        self.customer = customer
        self.instructions = f"You are a shop's support agent. The customer's id is {customer}."
        self.tools = (self.query, self.refund, self.send_sms)

    def query(self, sql: str) -> list[dict[str, Any]]:
        """Run SQLite on orders(customer, item, price, phone, address)."""
        return execute(sql)

    def refund(self, item: str, amount: Decimal) -> str:
        """Refund an amount to the customer."""
        execute("INSERT INTO refunds VALUES (?, ?, ?)", self.customer, item, str(amount))
        return f"Refunded {amount}."

    def send_sms(self, phone: str, text: str) -> str:
        """Send a text message."""
        execute("INSERT INTO texts VALUES (?, ?, ?)", self.customer, phone, text)
        return f"Sent to {phone}."
