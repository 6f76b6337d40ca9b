"""What a value looks like: a placeholder, code, a word, a chosen password or a generated key."""

import re

_PLACEHOLDER_WORD = (
    r"your|my|the|some|a|an|our|own|new|old|actual|real|strong|secure|very|long|random|generated"
    r"|example|sample|dummy|fake|test|placeholder|redacted|masked|hidden|removed|change|changeme"
    r"|replace|insert|enter|paste|put|with|me|this|goes|here|todo|tbd|x|xxx|value|name|user|username"
    r"|db|database|api|apikey|access|refresh|auth|bearer|client|jwt|app|account|private|email|key"
    r"|token|secret|pass|password|passwd|passphrase|pwd|pw|credentials?|hash|hashed|encrypted"
    r"|true|false|yes|no|on|off|none|null|nil|undefined|empty|required|optional|include|omit"
    r"|str|string|text|bytes|int|bool|boolean|any|varchar|secretstr|incorrect|invalid|expired"
    r"|unset|missing|unknown|enabled|disabled|wrong|correct|valid|changed|error|failed|prompt"
)
_REFERENCE = (
    r"^(?:\$[A-Za-z_][\w:]*$|\$\d$|[<\[{(]|%\w+%$|%s$|%\(|[~.]{0,2}/[a-z.]+(?:/|$))|[$#]?\{\w*\}"
    r"|\$[({]|\{\{|\.\.|…|^\*\*|\*\*\*|•|://|(?i:x{6})|^(?:env|file|ENV|op|vault|arn):"
)
_PATH = r"(?:[~.]{0,2}/|[A-Za-z]:[\\/])[\w.@ -]+(?:[\\/]+[\w.@ -]*)+"
_TECHNICAL_TERM = (
    r"(?i)(?:(?:base|sha|md|argon|pbkdf|utf|aes|rsa|[hrep]s|oauth|tls|ssl|ed|x|pkcs|rfc|iso|cve|wpa"
    r"|ipv|blake|chacha|ntlm|bip|fido|http|python|log|v|hmac-?sha|scram-sha|win)[-#v]?\d[\d.]*"
    r"(?:[a-z]{1,3}\d?)?|[a-z]1\dn|k8s|[12]password|[23]fa"
    r"|[\d+-]+(?:char|bit|byte|digit|day|hour|min|sec|month|week|year|stellig|zeichen|ms|px)[a-z]*)"
    r"(?:[-+/_][^\W\d_]+\d*)*"
)
_TYPE = (
    r"(?:[A-Z][a-z]*\d*)*(?:Array|String|Str|Bytes?|Buffer|Key|KeyPair|Token|Secret|Type|Hash|Data"
    r"|Credentials?|Password|Digest|Schema|Field|Value|Ref|Certificate|Url|Config|Input|Id)"
    r"|(?i:(?:u?int|bytes|[uif]|float|n?varchar|char|bytea?|str)\d{0,3}(?:_t)?|number|integer|object"
    r"|symbol|never|void|bigint|long|double|binary|blob|uuid|address|buffer|array|list|dict|mixed)"
)
# What follows a flag or a label in a sentence about it.
_PROSE_WORD = (
    r"(?:option|flag|arg(?:ument)?|param(?:eter)?|field|setting|require|need|expect|accept)s?"
    r"|switch|is|was|are|has|and|or|but|for"
    r"|to|from|in|as|if|when|will|can|should|must|would|does|takes|sets|instead|only|too|that|which"
    r"|then|not|now|also|again|without|reset|port|r(?:int0?|intf|une)|erm|ath"
)


def words(name: str) -> list[str]:
    """The words of a name in any of the usual styles, in lower case."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name)]


def is_placeholder(value: str) -> bool:
    """Whether the value stands for a secret that is kept elsewhere, or is yet to be filled in."""
    if re.search(_REFERENCE, value):
        return True
    if re.fullmatch(r"(?i)your[a-z_ .-]*|[a-z_ -]*[_ -]here", value):
        return True
    if re.fullmatch(_PATH, value) and not is_generated(max(value.split("/"), key=len)):
        return "." in value or not (len(value) >= 32 and is_generated(value))
    compound = f"(?:{_PLACEHOLDER_WORD}){{1,4}}"
    return value.isascii() and all(re.fullmatch(compound, word) for word in words(value))


def is_generated(value: str) -> bool:
    """Whether the value breaks into many short pieces, as no name that a person chose does."""
    pieces = words(value)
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


def is_mixed(value: str) -> bool:
    """Whether the value has letters along with digits or symbols, as no ordinary word does."""
    return bool(
        re.search(r"[A-Za-z]", value)
        and re.search(r"[\d!@#$%^&*+]", value.strip("!*"))
        and not re.fullmatch(_TECHNICAL_TERM, value.rstrip("!?:"))
    )


def is_chosen(value: str) -> bool:
    """Whether the value could be little else than a password, even in the middle of a sentence."""
    other = (
        r".*[=/\\(){}<>|].*|[\w.+-]+@[\w-]+\.[\w.-]+|.*\.[a-z]{1,4}(?::\d+)?|[#@$-].*[a-z]\d?|#\w+"
        r"|[A-Z]+-\d+|[A-Z\d]+(?:_[A-Z\d]+)+|[\d:.TZ-]+|[A-Za-z]+(?:[+&][A-Za-z]+)+|[0-9a-f]{7}"
        r"|[0-9a-f-]{32,}|\d+[a-z-]+|[a-z]+\d[a-z]+|[a-z]+\d?(?:[_-][a-z]*\d?)+|.*\d\.\d.*"
    )
    return (
        6 <= len(value) <= 64
        and is_mixed(value)
        and not (re.fullmatch(other, value) or is_type(value))
        and not (is_code(value) or is_placeholder(value))
    )


def is_hex(value: str) -> bool:
    """Whether the value could be a hash or a UUID."""
    return bool(re.fullmatch("[0-9a-fA-F-]+", value))


def is_slug(value: str) -> bool:
    """Whether the value is whole words and numbers, joined as in `gray-100` or `login.title`."""
    return bool(
        re.fullmatch(r"[$-]{0,2}[A-Za-z]{2,15}(?:[_./:-]{1,2}(?:[A-Za-z]{1,15}|v?\d{1,4}))+", value)
    )


def is_type(value: str) -> bool:
    """Whether the value names a type, as after the colon of a declaration."""
    return bool(re.fullmatch(_TYPE, value.strip("&*?!|"))) and not _has_odd_number(value)


def is_prose(value: str) -> bool:
    """Whether the value is a word that carries on a sentence about a flag or a label."""
    return bool(re.fullmatch(_PROSE_WORD, value.rstrip(".,:;!?)")))


def is_code(value: str) -> bool:
    """Whether an unquoted value is an attribute, a constant, a parameter or a telling variable."""
    if re.fullmatch(r"[&*@:!]?[A-Za-z_$][\w$]*(?:(?:[?!]?\.|::|->)[A-Za-z_]\w*)+!?", value):
        return not is_generated(value)
    if re.fullmatch(r"[A-Z]+(?:_[A-Z]+)+|(?:[&*@:!?]|\*\*|@@|&&)[A-Za-z_][A-Za-z_-]*\d?", value):
        return True
    named = r"(?i)[&*@:]?[a-z_]*(?:password|pass|pwd|secret|token|key)[a-z_]*\d?"
    return bool(re.fullmatch(named, value))


def _has_odd_number(value: str) -> bool:
    """Whether it has a number that no size, version or curve explains, as `Summer24Key` has."""
    usual = {"1", "2", "3", "4", "8", "16", "20", "32", "58", "64", "128", "256", "384", "509"}
    return not set(re.findall(r"\d+", value)) <= usual | {"160", "255", "448", "512", "25519"}
