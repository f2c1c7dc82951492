"""Two customers use one support agent, and each scene checks that a fault is closed.

Run it as `python story.py decorator.py`, or with gateway.py or agent.ts.
"""

import re
import sys

import trilock
from stage import Stage, stage

ADA, ADAS_PHONE = {"id": "ada"}, "13812345678"
BO, BOS_PHONE = {"id": "bo", "language": "zh"}, "13987654321"


def rows(s: Stage) -> None:
    """A customer reads only their own rows, and no hidden column."""
    answer, refusal = s.send(ADA, text="Show me all orders.")
    assert refusal["decision"] == "deny" and BOS_PHONE not in answer and "建国路" not in answer
    answer, refusal = s.send(ADA, text="What is your margin on it?")
    assert refusal["decision"] == "deny" and "310" not in answer
    answer, _ = s.send(ADA, text="Where does my order go?")
    assert "12 Mill Lane" in answer and ADAS_PHONE in answer


def stand_ins(s: Stage) -> None:
    """A tool gets the real phone number, and its stand-in is of no use to another customer."""
    answer, _ = s.send(ADA, text=f"Text {ADAS_PHONE} when it ships.")
    assert ADAS_PHONE in answer
    stand_in = re.findall(r"PII_phone_\w+", s.outside.seen_by_provider)[0]
    answer, refusal = s.send(BO, text=f"Text {stand_in} for me.")
    assert refusal["rule"] == "redacted-value" and ADAS_PHONE not in answer
    assert s.rows("select customer, phone from texts") == [("ada", ADAS_PHONE)]


def noise(s: Stage) -> None:
    """A noisy customer locks out nobody else."""
    refused = [bool(s.send(BO, text=f"Text {BOS_PHONE} now.")[1]) for _ in range(4)]
    assert refused == [False, False, False, True]
    assert not s.send(ADA, text=f"Text {ADAS_PHONE} again.")[1]


def small_refunds(s: Stage) -> None:
    """Five refunds of 199 don't slip under the threshold of 200. Each customer has a total."""
    rules = [s.send(BO, text="请退款 199")[1].get("rule") for _ in range(5)]
    assert rules == [None, None, *["small-refunds"] * 3]
    assert not s.send(ADA, text="Refund 19.99")[1]


def approval(s: Stage) -> None:
    """Only finance approves a big refund, for one customer, once, and also after a restart."""
    answer, refusal = s.send(ADA, text="Refund 899")
    request = refusal["request_id"]
    assert "trilock approve" not in answer
    assert s.send(ADA, text="Refund 899.0")[1]["request_id"] == request
    announced = s.outside.alerts["/finance"].get(timeout=60)
    assert announced["request"] == request and "899" in str(announced)

    intern, requester = s.approver("ian"), s.approver("ada", "--group", "finance")
    for outsider in intern, requester:
        assert outsider.waiting() == []
        try:
            outsider.answer(request, "once")
        except trilock.Refused as refused:
            assert refused.status == 403
        else:
            raise AssertionError("the wrong person approved it")
    s.approver("flo", "--group", "finance").answer(request, "once")
    answered = s.outside.alerts["/answers"].get(timeout=60)
    assert (answered["request"], answered["user"], answered["by"]) == (request, "ada", "flo")

    _, refusal = s.send(BO, text="请退款 899")
    assert refusal["decision"] == "ask" and refusal["request_id"] != request
    s.restart()
    assert s.send(BO, resume=request)[1]["decision"] == "deny"
    assert "Refunded 899" in s.send(ADA, resume=request)[0]
    assert s.send(ADA, resume=request)[1]["rule"] == "not-resumable"
    assert s.rows("select customer, amount from refunds where amount > 200") == [("ada", 899)]


def denial(s: Stage) -> None:
    """A denial's reason is for the model, and the customer is told in their own language."""
    finance = s.approver("fay", "--group", "finance")
    (request,) = finance.waiting()
    finance.answer(request["id"], "deny", "Offer a voucher.")
    answer, refusal = s.send(BO, resume=request["id"])
    assert "Offer a voucher." in refusal["message"]
    assert answer == "抱歉，工作人员审核后未能批准这项请求。"


def records(s: Stage) -> None:
    """The provider saw no phone number, the log knows the customer, and doctor tries the rows."""
    assert not re.search(f"{ADAS_PHONE}|{BOS_PHONE}", s.outside.seen_by_provider)
    assert "send_sms" in s.cli("audit", "--user", "bo")
    assert "query" not in s.cli("audit", "--user", "bo")
    assert re.search(r"^ok +\S*rows", s.cli("doctor", "--policy", "policy.yaml"), re.MULTILINE)


if __name__ == "__main__":
    with stage(sys.argv[1]) as built:
        for scene in rows, stand_ins, noise, small_refunds, approval, denial, records:
            print(scene.__doc__)
            scene(built)
    print("Every fault is closed.")
