"""Amounts are whole pence."""


def pounds(pence: int) -> str:
    return f"£{pence // 100}.{pence % 100:02}"
