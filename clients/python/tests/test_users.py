import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from decimal import Decimal

import pytest
import trilock
from pydantic import BaseModel, Field
from trilock.values import decode, encode

PHONE = "13812345678"


class Contact(BaseModel):
    number: str = Field(alias="phone")
    credit: Decimal


@dataclass
class Line:
    price: Decimal


def test_a_decimal_is_an_exact_number():
    long = Decimal("0.1000000000000000000001")
    value = {"a": [Line(Decimal("899.50")), (long, "1.5")], 2: Contact(phone="1", credit="1E+3")}
    assert encode(value) == (
        b'{"a":[{"price":899.50},[0.1000000000000000000001,"1.5"]],"2":{"phone":"1","credit":1E+3}}'
    )
    assert decode(encode([long, Decimal("0.1")])) == [long, 0.1]


def test_rules_read_the_user(guard):
    profile = guard.tool("profile")(lambda customer: "found")
    assert "found" not in profile("42")
    with trilock.session("chat", user={"id": 42, "language": "zh"}) as chat:
        assert "own-profile" in profile("43")
        with trilock.session("inner"):
            assert "found" in profile("42")
    assert [refusal["user_message"][:2] for refusal in chat.refusals] == ["抱歉"]


def test_a_limit_holds_for_calls_made_together(guard):
    refund = guard.tool("refund")(lambda amount: "refunded")

    def ask(_):
        with trilock.session("chat", user="hasty"):
            return refund(Decimal("199.99"))

    with ThreadPoolExecutor(12) as threads:
        assert sum("refunded" in text for text in threads.map(ask, range(12))) == 5


def test_a_tool_gets_real_values_in_its_own_types(guard, customer):
    got = []

    @guard.tool()
    def send(to: list[Contact], line, **more):
        got.append((to, line, more))

    stand_in = guard.user_input(f"Text me on {PHONE}")["text"].split()[-1]
    assert stand_in.startswith("PII_")
    line = Line(Decimal(1))
    send([Contact(phone=stand_in, credit="0.1")], line, note=f"for {stand_in}")
    assert got == [([Contact(phone=PHONE, credit="0.1")], line, {"note": f"for {PHONE}"})]
    assert got[0][1] is line
    assert guard.answer(f"Sent to {stand_in}.") == f"Sent to {PHONE}."
    with trilock.session("chat", user="someone else"):
        assert "redacted-value" in send([], stand_in)
        assert PHONE not in guard.answer(f"{stand_in} {PHONE}")


def test_a_tool_may_change_its_arguments(guard, customer):
    send = guard.tool("send")(lambda to: to.append(object()) or "sent")
    assert "\nsent\n" in send([])


def test_a_user_sees_their_own_data(guard, customer):
    assert PHONE not in guard.answer(PHONE)
    guard.tool("profile")(lambda customer: f"Phone: {PHONE}")(customer.user["id"])
    assert guard.answer(PHONE) == PHONE


def test_a_held_call_is_resumed_once(server, guard, finance, customer):
    paid = []

    class Shop:
        @guard.tool(skip=["till"])
        def refund(self, till: "NotImported", amount: "Decimal"):  # noqa: F821
            paid.append((till, amount))
            return "refunded"

    amount, tools = Decimal("899.100000000000000001"), [Shop().refund]
    assert "trilock approve" not in tools[0]("first", amount)
    request = customer.refusals[0]["request_id"]
    with pytest.raises(trilock.Refused) as early:
        guard.resume(request, tools, till="second")
    assert "approved by our team" in early.value.user_message

    intern = trilock.Approver(server.url, server.ian)
    assert request not in [waiting["id"] for waiting in intern.waiting()]
    with pytest.raises(trilock.Refused) as outsider:
        intern.answer(request, "once")
    assert outsider.value.status == 403
    assert request in [waiting["id"] for waiting in finance.waiting()]
    finance.answer(request, "once")
    assert guard.approval(request, wait=5)["status"] == "approved"

    # None of these mistakes spends the approval.
    with trilock.session("chat", user="别人"), pytest.raises(trilock.Refused, match="no call"):
        guard.resume(request, tools, till="second")
    with trilock.session("chat", user="other") as other, pytest.raises(trilock.Refused):
        guard.resume(request, tools, till="second")
    assert other.refusals[0]["user_message"] == "Sorry, I can't do that here."
    with pytest.raises(LookupError):
        guard.resume(request, [])
    with pytest.raises(TypeError, match="till"):
        guard.resume(request, tools)
    with pytest.raises(trilock.Refused):
        guard.approval("../policy")

    assert "refunded" in guard.resume(request, tools, till="second")
    with pytest.raises(trilock.Refused, match="not-resumable"):
        guard.resume(request, tools, till="second")
    assert paid == [("second", amount)]


def test_resuming_outside_the_session(guard, finance):
    @guard.tool()
    async def refund(amount: float):
        return f"refunded {amount!r} to {PHONE}"

    with trilock.session("chat", user="patient") as chat:
        asyncio.run(refund(300))
        asyncio.run(refund(400))
    approved, denied = (refusal["request_id"] for refusal in chat.refusals)
    finance.answer(approved, "once")
    finance.answer(denied, "deny", "Offer a voucher.")
    with pytest.raises(TypeError, match="resume_async"):
        guard.resume(approved, [refund])
    text = asyncio.run(guard.resume_async(approved, [refund]))
    with trilock.session("chat", user="patient"):
        assert f"refunded 300.0 to {PHONE}" in guard.answer(text)
    with pytest.raises(trilock.Refused, match="Offer a voucher"):
        asyncio.run(guard.resume_async(denied, [refund]))
