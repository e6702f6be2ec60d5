import pytest

from tidings.model.channels.sms_segments import count_segments
from tidings.model.channels.specs import CHANNELS, SMS


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        pytest.param("a" * 160, 1, id="160 septets"),
        pytest.param("a" * 159 + "€", 2, id="the euro sign takes two septets"),
        pytest.param("é" * 160, 1, id="some accents are in GSM-7"),
        pytest.param("a" * 70 + "’", 2, id="a curly quote makes it all UTF-16"),
        pytest.param("a" * 69 + "😀", 2, id="an emoji takes two units"),
        pytest.param("ŵ" * 69 + "{", 1, id="a brace counts once in UTF-16"),
        pytest.param("a" * 306, 2, id="parts hold 153 septets"),
        pytest.param("a" * 307, 3, id="one septet more"),
        pytest.param("ŵ" * 134, 2, id="parts hold 67 units"),
        pytest.param("ŵ" * 135, 3, id="one unit more"),
        pytest.param("a" * 152 + "€" + "a" * 152, 3, id="an escape pair is not split"),
        pytest.param("a" * 66 + "😀" + "a" * 66, 3, id="a surrogate pair is not split"),
        pytest.param("€" * 76 * 5000, 5000, id="the longest output"),
    ],
)
def test_counts_parts_as_carriers_bill_them(text, parts):
    assert count_segments(text) == parts


def test_only_sms_has_segments():
    content = {"text": "a" * 161}
    assert SMS.segments(content) == 2
    assert [name for name, channel in CHANNELS.items() if channel.segments(content) is not None] == ["sms"]
