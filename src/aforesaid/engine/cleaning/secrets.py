"""Masks credentials in text.

A secret is known by its shape (a provider's prefix, a JWT, a private key) or by its place (in a
URL, in a header, after a flag or a telling name). Randomness alone is never enough, which is why
commit hashes and UUIDs stay.

Hooks run this on every prompt, so a rule is compiled only once a text holds one of its cue words.
Every repetition is bounded, or consumes what it scans, which keeps the time linear.
"""

import re
from collections.abc import Callable, Iterator

MASK = "[REDACTED]"
_EXACT_ROUNDS = 4

_Span = tuple[int, int]
_Judge = Callable[[re.Match[str]], bool]


def mask(text: str) -> str:
    """Return the text with each secret replaced by `MASK`. Masking it again changes nothing."""
    # A mask makes new word boundaries, which can uncover a secret that was glued to the first.
    rounds = 0
    while spans := sorted(_find(text)):
        kept, end = [], 0
        for start, stop in spans:
            if start >= end:
                kept += [text[end:start], MASK]
            end = max(end, stop)
        text = "".join(kept) + text[end:]
        if (rounds := rounds + 1) > _EXACT_ROUNDS:  # A chain would take a round for each link.
            text = re.sub(r"\S+", lambda run: MASK if MASK in run[0] else run[0], text)
    return text


def _find(text: str) -> Iterator[_Span]:
    lowered = text.lower()
    for pattern, is_secret in {rule for cue, rule in _BY_CUE if cue in lowered}:
        yield from _find_by(re.compile(pattern, re.ASCII), is_secret, text)


def _find_by(pattern: re.Pattern[str], is_secret: _Judge, text: str) -> Iterator[_Span]:
    position = 0
    while match := pattern.search(text, position):
        if MASK not in match["secret"] and is_secret(match):
            yield match.span("secret")
            position = match.end()
        else:  # A harmless value can hold a secret of its own, as in auth="user=a password=b".
            position = max(match.start() + 1, match.start("secret"), match.end() - 128)


# What a value looks like

_PLACEHOLDER_WORD = (
    r"your|my|the|some|a|an|our|own|new|old|actual|real|strong|secure|very|long|random|generated"
    r"|example|sample|dummy|fake|test|placeholder|redacted|masked|hidden|removed|change|changeme"
    r"|replace|insert|enter|paste|put|with|me|this|goes|here|todo|tbd|x|xxx|value|name|user|username"
    r"|db|database|api|apikey|access|refresh|auth|bearer|client|jwt|app|account|private|email|key"
    r"|token|secret|pass|password|passwd|passphrase|pwd|pw|credentials?|hash|hashed|encrypted"
    r"|true|false|yes|no|on|off|none|null|nil|undefined|empty|required|optional|include|omit"
    r"|str|string|text|bytes|int|bool|boolean|any|varchar|secretstr|incorrect|invalid|expired"
)
_REFERENCE = (
    r"^(?:\$[A-Za-z_]\w*$|\$\d$|[<\[{(]|%\w+%$|%s$|%\(|[~.]{0,2}/[a-z.]+(?:/|$))|[$#]?\{\w*\}"
)
_NOT_SECRET = r"public|publishable|cache|primary|foreign|partition|sort|idempotency|page"
_TECHNICAL_TERM = (
    r"(?i)(?:base\d\d|sha-?\d+|md5|argon2\w*|pbkdf2|utf-?\d+|aes-?\d+|[hre]s\d{3}|oauth2"
    r"|\d+-?(?:char|bit|byte|digit)[a-z]*)(?:-[a-z]+)*"
)


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name)]


def _is_placeholder(value: str) -> bool:
    """Whether the value stands for a secret that is kept elsewhere, or is yet to be filled in."""
    if re.search(_REFERENCE + r"|\$[({]|\{\{|\.\.|…|^\*\*|\*\*\*|•|://|(?i:x{6})", value):
        return True
    if re.fullmatch(r"(?i)your[a-z_ .-]*|[a-z_ -]*[_ -]here", value):
        return True
    compound = f"(?:{_PLACEHOLDER_WORD}){{1,4}}"
    return value.isascii() and all(re.fullmatch(compound, word) for word in _words(value))


def _is_generated(value: str) -> bool:
    """Whether the value breaks into many short pieces, as no name that a person chose does."""
    pieces = _words(value)
    if any(len(piece) >= 20 for piece in pieces):
        return True
    length = sum(map(len, pieces))
    vowels = len(re.findall("[aeiouAEIOU]", value))
    # English names have pieces of about five letters, a third or more of them vowels.
    return len(pieces) >= 4 and (
        sum(piece.isdigit() for piece in pieces) >= 3
        or length < 3.5 * len(pieces)
        or (length >= 20 and vowels < 0.28 * length)
    )


def _is_mixed(value: str) -> bool:
    """Whether the value has letters along with digits or symbols, as no ordinary word does."""
    return bool(
        re.search(r"[A-Za-z]", value)
        and re.search(r"[\d!@#$%^&*+]", value)
        and not re.fullmatch(_TECHNICAL_TERM, value)
    )


def _is_hex(value: str) -> bool:
    """Whether the value could be a hash or a UUID."""
    return bool(re.fullmatch("[0-9a-fA-F-]+", value))


def _is_code(value: str) -> bool:
    """Whether an unquoted value is an attribute, a constant or a variable with a telling name."""
    if re.fullmatch(r"[&*@:!]?[A-Za-z_$][\w$]*(?:(?:[?!]?\.|::|->)[A-Za-z_]\w*)+!?", value):
        return not _is_generated(value)
    if re.fullmatch(r"[A-Z]+(?:_[A-Z]+)+", value):
        return True
    named = re.fullmatch(
        r"(?i)[&*@:]?[a-z_]*(?:password|pass|pwd|secret|token|key)[a-z_]*\d?", value
    )
    return bool(named)


# Judges: each says whether what a rule matched is really a secret


def _unless_blanked(match: re.Match[str]) -> bool:
    return not re.search(r"(?i)x{8}|[_-]your[_-]", match["secret"])


def _if_generated(match: re.Match[str]) -> bool:
    return _is_generated(match["secret"]) and not _is_placeholder(match["secret"])


def _unless_placeholder(match: re.Match[str]) -> bool:
    return not _is_placeholder(match["secret"])


def _if_credential(match: re.Match[str]) -> bool:
    value = match["secret"]
    return (_is_mixed(value) or _is_generated(value)) and not _is_placeholder(value)


def _if_key_material(match: re.Match[str]) -> bool:
    return bool(re.search(r"[A-Za-z0-9+/]{24}", match["secret"]))


def _if_assigned(match: re.Match[str]) -> bool:
    """Judge a value by how telling its name is, and by how surely it is a literal."""
    value, quoted, sign = match["secret"], bool(match["quote"]), match["sign"]
    following = match.string[match.end() : match.end() + 1]
    if _is_placeholder(value) or (not quoted and (following in ("(", "[") or _is_code(value))):
        return False
    before = match.string[max(0, match.start() - 60) : match.start()]
    before = re.sub(r"(?i)\b(api|access|secret|private|license) $", r"\1_", before)
    name = re.split(r"[^A-Za-z0-9_-]", before)[-1] + match["word"]
    is_flag = name.startswith("--")
    if sign == " " and not is_flag and not (quoted and name == "PASSWORD"):
        # Mere nearness, as in "use token ...", is no ground for masking a hash or an id.
        return (
            len(value) >= 24
            and _is_token(name, value, literal=False)
            and (name.isupper() or not _is_hex(value))
        )

    literal = quoted or is_flag or (name.isupper() and sign.endswith(("=", ": ")))
    if re.search(r"(?i)pass(?:word|wd|phrase)$|pwd?$|secret(?:[_-]?key)?$|[_-]pass$|密码", name):
        fills_a_setting = sign.strip() in ("=", ":") and sign != " = " and following in "\r\n;&"
        plain_word = bool(re.fullmatch("[a-z]+|[0-9]+", value))
        return _is_password(value, literal=literal or (fills_a_setting and plain_word))
    return _is_token(name, value, literal=literal)


def _is_password(value: str, *, literal: bool) -> bool:
    if " " in value:  # A passphrase, unless it is a message about one.
        return value.islower() and not re.search("pass|secret|must|required", value)
    return len(value) >= 4 and (literal or _is_mixed(value))


def _is_token(name: str, value: str, *, literal: bool) -> bool:
    words = _words(name)
    if " " in value or not value.isascii() or any(re.fullmatch(_NOT_SECRET, w) for w in words):
        return False
    if re.search(
        r"(?i)token$|secret$|(?:api|access|secret|private|account|auth|license)[_-]?key$", name
    ):
        chosen = _is_mixed(value) and (literal or len(value) >= 12)
        return len(value) >= 8 and (chosen or _is_generated(value))
    # A bare "key" or "auth" names all sorts of things, hashes and ids among them.
    return (
        not {"key", "auth", "pass", "credential", "credentials", "pat"}.isdisjoint(words[-1:])
        and bool(re.fullmatch(r"[\w+/=-]{20,}", value))
        and _is_generated(max(re.split("[/_-]", value), key=len))
        and ((name.isupper() and len(words) > 1) or not _is_hex(value))
    )


# The rules: (cue words in lower case, a pattern with a group named "secret", its judge)

# A word starts after a non-word character, or after an escaped one, as in JSON and in URLs.
_START = r"(?:(?<![\w-])|(?<=\\[nrt])|(?<=%3[Dd])|(?<=%20))"
_ARGUMENT = r"""["']?(?P<secret>(?<=["'])[^\s"']{3,256}+|[^\s"'`-][^\s"'`]{2,256}+)"""
_VALUE = r"""
    (?:[bru]?(?P<quote>\\?["'`“‘]))?
    (?P<secret>(?(quote)
        [^\s"'`“”‘’\\,)+](?:[^\s"'`”’\\]|\\(?!["']))*+[^\r\n"'`”’\\]{0,100}+(?=\\?["'`”’])
      | [^\s"'`=,;()\[\]{}<>\\]
        (?:[^\s"'`,;&()\[\]{}<>\\.@，。]|@(?![\w-]++[./])|\.(?=[\w.])|&(?![\w-]{1,40}=|&)){2,}+
    ))
"""
_TELLING_WORD = r"pass(?:word|wd|phrase)?|pwd?|secret|token|key|credentials?|auth|_pat|密码"
_VARIANT = r"[_-](?:prod(?:uction)?|dev|staging|test|live|local|old|new|base|data|\d\d?)"


def _shape(
    cues: str, pattern: str, judge: _Judge = _unless_blanked
) -> tuple[list[str], str, _Judge]:
    return cues.split(), rf"{_START}(?P<secret>{pattern})(?![A-Za-z0-9])", judge


_RULES: list[tuple[list[str], str, _Judge]] = [
    # Model providers
    _shape("sk-", r"sk-(?:ant|proj|svcacct|admin|or-v1)-[\w-]{20,}+|sk-[A-Za-z0-9]{32,}+"),
    _shape("sk-", r"sk-[\w-]{20,}+", _if_generated),
    _shape("gsk_ xai- pplx- r8_ hf_", r"(?:gsk_|xai-|pplx-|r8_|hf_)[A-Za-z0-9]{30,}+"),
    _shape("nvapi- tvly- lsv2_ pcsk_", r"(?:nvapi-|tvly-|lsv2_|pcsk_)[\w-]{30,}+", _if_generated),
    # Clouds: AWS, Google, Azure, Alibaba, DigitalOcean, Databricks, Fly, HashiCorp, Tailscale
    _shape("akia asia abia ltai", r"A[KSB]IA[A-Z0-9]{16}|LTAI[A-Za-z0-9]{16,20}"),
    _shape("aiza gocspx- ya29.", r"AIza[\w-]{30,}+|GOCSPX-[\w-]{24,}+|ya29\.[\w.-]{30,}+"),
    _shape("q~", r"[\w~.]{3}\dQ~[\w~.-]{31,34}"),
    _shape("_v1_ dapi", r"do[opr]_v1_[a-f0-9]{64}|dapi[a-f0-9]{32}"),
    _shape("fm2_ hvs. hvb. tskey-", r"(?:fm2_|hv[sb]\.|tskey-)[\w+/=-]{24,}+", _if_generated),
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
    ([":aa"], r"(?<!\d)\d{8,10}:(?P<secret>AA[\w-]{33})(?![\w-])", _unless_blanked),  # Telegram
    (
        ["hooks.slack.com/", "/api/webhooks/"],
        r"(?:hooks\.slack\.com/services/\w+/\w+|/api/webhooks/\d+)/(?P<secret>[\w-]{20,}+)",
        _unless_blanked,
    ),
    # JSON Web Tokens and private keys, whole or cut short
    _shape("eyj", r"eyJ[\w-]{8,2048}+\.[\w-]{8,}+\.[\w.-]*[\w-]"),
    (
        ["private key"],
        r"""(?x)(?P<secret>-----BEGIN[A-Z0-9 ]{0,20}PRIVATE\ KEY(?:\ BLOCK)?-----
            (?: (?:[^-]|-(?!----))*+ -----END[A-Z0-9 ]{0,20}PRIVATE\ KEY(?:\ BLOCK)?-----
              | (?:(?:\s|\\[nr])*+ (?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info):\ \S++))++ ))""",
        _if_key_material,
    ),
    # URLs
    (
        ["://"],
        r"""://[^\s:/"'<>]{0,128}+:(?!\d{1,5}[/?#,;]|/)"""
        r"""(?P<secret>[^\s/"'`]{1,256}|[^\s@"'`]{1,64}+)@(?=[\w\[$<{/])""",
        _unless_placeholder,
    ),
    (["://"], r"https?://(?P<secret>[A-Za-z0-9_-]{32,}+)(?::x-oauth-basic|:)?@", _if_generated),
    (
        ["sig=", "signature="],
        r"(?i)[?&](?:sig|x-(?:amz|goog)-signature)=(?P<secret>[\w%+/=-]{20,}+)",
        _if_generated,
    ),
    # Headers
    (
        ["authorization"],
        r"""(?i)authorization\\?["']?\]?[ \t]?[:=,][ \t]?\\?["'`]?(?:[a-z-]{3,12}[ ])?+"""
        r"(?P<secret>[\w~+/=-]{8,}+(?:[.:|][\w~+/=-]++)*+)(?![(\[])",
        _if_credential,
    ),
    (["bearer "], r"(?i)\bbearer (?P<secret>[\w~+/=-]{16,}+(?:\.[\w~+/=-]++)*+)", _if_generated),
    (
        ["cookie"],
        r"(?i)(?:sess(?:ion)?(?:_?id)?|\bsid)=(?P<secret>[\w%.+/=-]{16,}+)",
        _if_generated,
    ),
    # Commands whose flags do not say what they hold
    (
        ["curl"],
        r"""(?<!\S)(?:-u|--user)[ =]["']?[^\s:"']{1,128}+:(?!/|\d{1,5}\s)"""
        r"""(?P<secret>[^\s"'`]{3,256}+)""",
        _unless_placeholder,
    ),
    (
        ["mysql", "mariadb"],
        rf"\b(?:mysql|mariadb)\w{{0,8}} [^\n|;&]{{0,120}}?(?<= )-p(?!\d+:){_ARGUMENT}",
        _unless_placeholder,
    ),
    (
        ["sshpass", " login "],
        rf"\b(?:sshpass|(?:docker|podman|az|oc) login) [^\n|;&]{{0,120}}?(?<= )-p {_ARGUMENT}",
        _unless_placeholder,
    ),
    (["redis-cli"], rf"\bredis-cli [^\n|;&]{{0,120}}?(?<= )-a {_ARGUMENT}", _unless_placeholder),
    (["identified by"], r"(?i)identified by '(?P<secret>[^'\n]{3,256}+)'", _unless_placeholder),
    (
        ["machine "],  # .netrc
        r"\bmachine \S{1,256}+\s{1,9}login \S{1,256}+\s{1,9}password (?P<secret>\S{3,256}+)",
        _unless_placeholder,
    ),
    # Values with a telling name: in code, settings, query strings, flags, XML and plain speech
    (
        ["pass", "pw", "密码", "secret", "token", "key", "credential", "auth", "_pat"],
        rf"""(?x)(?P<word>(?i:{_TELLING_WORD}))(?i:{_VARIANT})?(?:\\?["'`]\]?|\*\*)?
            (?P<sign>(?::\ (?:str|string))?[ \t]{{0,24}}+(?::=|=>|[:=：])(?:\*\*)?[ \t]{{0,24}}+
              | \r?\n[ ]{{1,24}}value:\ | (?:\ for\ [\w .-]{{1,40}}?)?\ (?:is|was):?\ | 是
              | \ (?![\w-]{{1,64}}+(?:=[^=\s]|:)))
            {_VALUE}""",
        _if_assigned,
    ),
    (
        ["password=", "secret=", "secret_key="],  # A line of an environment file can hold anything.
        r"(?m)^(?:export )?[A-Z_]{0,40}(?:PASSWORD|SECRET|SECRET_KEY)=(?![\w.]++[(\[]\w*+[)\]])"
        r"""(?P<secret>[^\s"'`]{8,256}+)(?<!,)\r?$""",
        _if_credential,
    ),
    (
        ["</"],
        r"(?i)<(?:password|passphrase|secret|(?:api|secret)_?key)>(?P<secret>[^\s<]{4,4096}+)</",
        _unless_placeholder,
    ),
]
_BY_CUE = [(cue, (pattern, judge)) for cues, pattern, judge in _RULES for cue in cues]
