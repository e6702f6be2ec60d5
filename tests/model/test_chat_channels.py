import html
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tidings.model.channels.specs import channel_named

CHAT = ["slack", "discord", "teams", "telegram"]
BREAK = "\u200b"
SLACK_HOOK = "https://hooks.slack.com/services/T01/B02/s3cret"
DISCORD_HOOK = "https://discord.com/api/webhooks/123/s3cret"
TEAMS_HOOK = "https://flows.example.com:443/workflows/abc/triggers/manual/paths/invoke?sp=%2Frun&sig=s3cret"


def escape(channel, value):
    return channel_named(channel).fields["text"].escape(value)


@pytest.mark.parametrize("channel", CHAT)
@pytest.mark.parametrize(
    "value",
    [
        "@everyone",
        "hi@here",
        "@channel",
        "<!channel>",
        "<@U012AB3CD>",
        "<@&123456789012345678>",
        "(@ada)",
        "a@",
    ],
)
def test_data_pings_nobody(channel, value):
    assert not re.search(f"@(?!{BREAK})|(?<!\\\\)<", escape(channel, value))


def test_data_printed_as_a_link_target_pings_nobody():
    assert "<!" not in f"<{escape('slack', '!channel')}|Open>"
    assert "tg:" not in escape("telegram", "tg://user?id=1")
    assert "@everyone" not in escape("discord", "https://example.com/@everyone")


@pytest.mark.parametrize("channel", CHAT)
@pytest.mark.parametrize(
    "value",
    [
        "Zoë, order #123 (2 items): -5.00",
        "first_last@example.com",
        "2027-01-15T09:00:00Z",
        "U012AB3CD",
        "https://example.com/_a_/~b/@c?d=e_",
        "_k3-_Zt9qLw0xYb7Hc_",
    ],
)
def test_ordinary_values_links_and_tokens_are_unchanged(channel, value):
    assert escape(channel, value) == value


@pytest.mark.parametrize("channel", ["slack", "discord", "teams"])
def test_a_url_keeps_its_query_but_cannot_leave_the_authors_link(channel):
    assert escape(channel, "https://a.example/?b=1&c=)[x]|y>") == "https://a.example/?b=1&c=%29%5Bx%5D%7Cy%3E"


def test_slack_data_holds_no_control_or_style_characters():
    assert escape("slack", "O'Dwyer & <Sons>") == "O'Dwyer &amp; &lt;Sons&gt;"
    assert escape("slack", "*a* _b_ ~c~ `d`") == "∗a∗ ˍbˍ ∼c∼ ˋdˋ"
    assert escape("slack", "a\n> [b](c)") == f"a\n{BREAK}&gt; [b]{BREAK}(c)"


markup = st.lists(st.sampled_from([*"\\*_~`|[]()<>#-+=!&;@.\n a1", "amp", "**", "1. ", "<b>"]), max_size=14)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(markup.map("".join))
def test_a_commonmark_parser_reads_data_as_the_same_plain_text(value):
    # Indenting makes a code block, which shows the text as it is and which neither service has.
    parser = MarkdownIt().enable(["strikethrough", "table"]).disable("code")
    rendered = parser.render(escape("teams", value))
    text = re.sub(f"</?p>|<br />|{BREAK}", "", rendered)
    assert "<" not in text
    assert html.unescape(text).split() == value.split()


def test_the_authors_markup_works_around_data():
    source = (
        f"**{escape('teams', 'a*b')}** [{escape('teams', 'x]')}]({escape('teams', 'https://a.example/_b_')})"
    )
    assert MarkdownIt().renderInline(source) == '<strong>a*b</strong> <a href="https://a.example/_b_">x]</a>'


def test_the_markup_that_commonmark_lacks_is_escaped_too():
    assert escape("discord", "||a||\n-# b\n<t:1>") == "\\|\\|a\\|\\|\n\\-# b\n\\<t:1\\>"
    assert "{{" not in escape("teams", "{{DATE(2027-01-15T09:00:00Z)}}")


def test_telegram_data_cannot_leave_text_or_an_attribute():
    assert escape("telegram", '"><b>&') == "&quot;&gt;&lt;b&gt;&amp;"


@pytest.mark.parametrize(
    ("channel", "given_as", "stored", "shown"),
    [
        ("slack", " C012AB3CD\n", "C012AB3CD", "C012AB3CD"),
        ("slack", "#alerts", "#alerts", "#alerts"),
        ("slack", SLACK_HOOK, SLACK_HOOK, "https://hooks.slack.com/services/T01/B02/***"),
        ("slack", "HTTPS://Chat.Example/s3cret#a", "https://chat.example/s3cret", "https://chat.example/***"),
        ("discord", DISCORD_HOOK, DISCORD_HOOK, "https://discord.com/api/webhooks/123/***"),
        ("teams", TEAMS_HOOK, TEAMS_HOOK, "https://flows.example.com:443/***"),
        ("telegram", "-1001234567890", "-1001234567890", "-1001234567890"),
        ("telegram", "@Shop_News", "@shop_news", "@shop_news"),
    ],
)
def test_an_address_has_one_spelling_and_is_shown_without_its_secret(channel, given_as, stored, shown):
    assert channel_named(channel).normalize(given_as, None) == stored
    assert channel_named(channel).display(stored) == shown


@pytest.mark.parametrize(
    ("channel", "address", "cause"),
    [
        ("slack", "hooks.slack.com/services/T01/B02/s3cret", "incoming webhook's URL"),
        ("slack", "http://hooks.slack.com/s3cret", "starts with https"),
        ("slack", "https://hooks.slack.com/services/T01/B02/***", "masked"),
        ("teams", "https://user:s3cret@example.com/", "not a webhook URL"),
        ("teams", "https://example.com:s3cret/", "not a webhook URL"),
        ("teams", "https://[s3cret/", "not a webhook URL"),
        ("teams", "https://example.com/s3cret two", "not a webhook URL"),
        ("discord", "https://discord.com/channels/1/s3cret", "looks like"),
        ("telegram", "+12025550143", "chat id"),
    ],
)
def test_a_bad_address_is_refused_without_being_repeated(channel, address, cause):
    with pytest.raises(ValueError, match=cause) as refusal:
        channel_named(channel).normalize(address, None)
    assert "s3cret" not in str(refusal.value)
