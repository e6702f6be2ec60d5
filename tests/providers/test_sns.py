import pytest
from msgspec.structs import replace
from providers.vendors.sns import VENDOR, error
from support.http_server import Response

from tidings.model.category import Priority
from tidings.model.message import Fault, Sent


@pytest.mark.parametrize(
    ("priority", "kind"), [(Priority.CRITICAL, "Transactional"), (Priority.LOW, "Promotional")]
)
async def test_a_text_is_published_signed_and_with_its_priority(tmp_path, priority, kind):
    async with VENDOR.running(tmp_path, origination_number="+12025550100") as (provider, server):
        await provider.send(replace(VENDOR.message(server), priority=priority))
    [request] = server.requests
    assert "/eu-west-1/sns/aws4_request" in request.headers["authorization"]
    assert request.form == {
        "Action": "Publish",
        "Version": "2010-03-31",
        "PhoneNumber": "+12025550143",
        "Message": "Grüße & 1+1",
        "MessageAttributes.entry.1.Name": "AWS.SNS.SMS.SMSType",
        "MessageAttributes.entry.1.Value.DataType": "String",
        "MessageAttributes.entry.1.Value.StringValue": kind,
        "MessageAttributes.entry.2.Name": "AWS.MM.SMS.OriginationNumber",
        "MessageAttributes.entry.2.Value.DataType": "String",
        "MessageAttributes.entry.2.Value.StringValue": "+12025550100",
    }


async def test_verifying_sends_nothing_and_passes_a_key_that_may_only_publish(tmp_path):
    async with VENDOR.running(tmp_path) as (provider, server):
        server.script(Response(), error(403, "AuthorizationError"), VENDOR.bad_credentials)
        assert [await provider.verify(), await provider.verify()] == [Sent(), Sent()]
        assert (await provider.verify()).fault is Fault.SETUP
    assert {request.form["Action"] for request in server.requests} == {"GetSMSAttributes"}
