"""Keys and tokens that are known by their shape, wherever they stand."""

import re

from aforesaid.engine.cleaning import values
from aforesaid.engine.cleaning.rules import Judge, Rule, after, before, if_generated, rule

# A word starts after a non-word character, or after an escaped one, as in JSON and in URLs.
_START = r"(?:(?<![\w-])|(?<=\\[nrt])|(?<=%3[Dd])|(?<=%20))"


def _unless_blanked(match: re.Match[str]) -> bool:
    return not re.search(r"(?i)x{8}|[_-]your[_-]", match["secret"])


def _if_key_material(match: re.Match[str]) -> bool:
    return bool(re.search(r"[A-Za-z0-9+/]{24}", match["secret"]))


def _if_beside_aws_label(match: re.Match[str]) -> bool:
    """AWS's secret keys have no prefix, but travel with their key id or their name."""
    value, near = match["secret"], before(match, 200) + after(match, 100)
    return (
        bool(re.search(r"A[KS]IA[A-Z0-9]{16}|(?i:secret.?(?:access.?)?key|aws.secret)", near))
        and len(re.findall("[A-Z]", value)) >= 6  # A path or a hash has fewer.
        and not values.is_hex(value)
        and values.is_generated(value)
    )


def _shape(cues: str, pattern: str, judge: Judge = _unless_blanked) -> Rule:
    return rule(cues.replace(" ", "|"), rf"{_START}(?P<secret>{pattern})(?![A-Za-z0-9])", judge)


RULES = [
    # Model providers
    _shape("sk-", r"sk-(?:ant|proj|svcacct|admin|or-v1)-[\w-]{20,}+|sk-[A-Za-z0-9]{32,}+"),
    _shape("sk-", r"sk-[\w-]{20,}+", if_generated),
    _shape("gsk_ xai- pplx- r8_ hf_", r"(?:gsk_|xai-|pplx-|r8_|hf_)[A-Za-z0-9]{30,}+"),
    _shape("nvapi- tvly- lsv2_ pcsk_", r"(?:nvapi-|tvly-|lsv2_|pcsk_)[\w-]{30,}+", if_generated),
    # Clouds: AWS, Google, Azure, Alibaba, DigitalOcean, Databricks, Fly, HashiCorp, Tailscale
    _shape("akia asia abia ltai", r"A[KSB]IA[A-Z0-9]{16}|LTAI[A-Za-z0-9]{16,20}"),
    _shape("akia asia secret", r"(?<![/+])[A-Za-z0-9/+]{40}(?![/+=_-])", _if_beside_aws_label),
    _shape("aiza gocspx- ya29.", r"AIza[\w-]{30,}+|GOCSPX-[\w-]{24,}+|ya29\.[\w.-]{30,}+"),
    _shape("q~", r"[\w~.]{3}\dQ~[\w~.-]{31,34}"),
    _shape("_v1_ dapi", r"do[opr]_v1_[a-f0-9]{64}|dapi[a-f0-9]{32}"),
    _shape("fm2_ hvs. hvb. tskey-", r"(?:fm2_|hv[sb]\.|tskey-)[\w+/=-]{24,}+", if_generated),
    # Code hosts and registries
    _shape("ghp_ gho_ ghu_ ghs_ ghr_ npm_", r"(?:gh[pousr]|npm)_[A-Za-z0-9]{30,}+"),
    _shape("github_pat_ dckr_pat_ pypi-age", r"(?:github_pat_|dckr_pat_|pypi-AgE)[\w-]{22,}+"),
    _shape("glpat- glrt- gldt- glptt-", r"gl(?:pat|rt|dt|ptt)-[\w-]{20,}+(?:\.\w{2}\.\w{9})?"),
    # Stripe, Slack, SendGrid, Shopify, Supabase, Linear, Notion, Sentry, Grafana, Atlassian, age
    _shape("k_live_ k_test_ whsec_", r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}+"),
    _shape("xox xapp-", r"(?:xox[abeprs]|xapp)-\d[\w-]{10,}+"),
    _shape("sg.", r"SG\.[\w-]{16,32}\.[\w-]{32,64}"),
    _shape(
        "shpat_ shpss_ sbp_ lin_api_ ntn_", r"(?:shp(?:at|ss)|sbp|lin_api|ntn)_[A-Za-z0-9]{32,}+"
    ),
    _shape(
        "sb_secret_ sntry glsa_ atatt3", r"(?:sb_secret_|sntry[su]_|glsa_|ATATT3)[\w+/=-]{24,}+"
    ),
    _shape("age-secret-key-", r"AGE-SECRET-KEY-1[A-Z0-9]{58}"),
    rule(":aa", r"(?<!\d)\d{8,10}:(?P<secret>AA[\w-]{33})(?![\w-])", _unless_blanked),  # Telegram
    rule(
        "hooks.slack.com/|/api/webhooks/",
        r"(?:hooks\.slack\.com/services/\w+/\w+|/api/webhooks/\d+)/(?P<secret>[\w-]{20,}+)",
        _unless_blanked,
    ),
    # JSON Web Tokens and private keys, whole or cut short
    _shape("eyj", r"eyJ[\w-]{8,2048}+\.[\w-]{8,}+\.[\w.-]*[\w-]"),
    rule(
        "private key",
        r"""(?x)(?P<secret>-----BEGIN[A-Z0-9 ]{0,20}PRIVATE\ KEY(?:\ BLOCK)?-----
            (?: (?:[^-]|-(?!----))*+ -----END[A-Z0-9 ]{0,20}PRIVATE\ KEY(?:\ BLOCK)?-----
              | (?:(?:\s|\\[nr])*+ (?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info):\ \S++))++ ))""",
        _if_key_material,
    ),
]
