"""Secrets known by their place in a URL, a header, a connection string, a file or a call."""

import re

from aforesaid.engine.cleaning import values
from aforesaid.engine.cleaning.rules import (
    before,
    if_chosen,
    if_credential,
    if_generated,
    rule,
    unless_placeholder,
)

_QUOTED = r"""(?P<quote>["'])(?P<secret>[^"'\n]{3,256}+)(?P=quote)"""
_LITERAL = r"""["'][^"'\n]{1,128}+["']"""


def _if_authorization(match: re.Match[str]) -> bool:
    """With no scheme, words can follow too, as in "Authorization: RBAC+ABAC"."""
    value = match["secret"]
    if match["scheme"] and match["scheme"].lower() in ("basic ", "bearer ", "token "):
        return if_credential(match)
    if len(value) < 12 or re.fullmatch(r"[a-z]+(?:-[a-z]+\d*)+", value):  # The next header's name.
        return False
    return if_generated(match) or values.is_chosen(value)


def _if_sql_password(match: re.Match[str]) -> bool:
    in_statement = re.search(
        r"""(?i)\b(?:(?:create|alter) (?:user|role|login)|grant|set password)\b|["'`]@["'`]""",
        before(match, 200),
    )
    is_sql = in_statement or match[0].startswith(("IDENTIFIED", "PASSWORD"))
    return unless_placeholder(match) if is_sql else if_chosen(match)


def _if_netrc(match: re.Match[str]) -> bool:
    """One entry has a login too, before its password or after it. A sentence seldom does."""
    is_entry = "login" in match["fields"] or re.match(r"\s+login\s", match["next"] or "")
    return unless_placeholder(match) if is_entry else if_chosen(match)


RULES = [
    # URLs and connection strings
    rule(
        "://",
        r"""://[^\s:/"'<>]{0,128}+:(?!\d{1,5}[/?#,;]|/)"""
        r"""(?P<secret>[^\s/"'`]{1,256}|[^\s@"'`]{1,64}+)@(?=[\w\[$<{/])""",
        unless_placeholder,
    ),
    rule("://", r"https?://(?P<secret>[A-Za-z0-9_-]{32,}+)(?::x-oauth-basic|:)?@", if_generated),
    rule(
        "sig=|signature=",
        r"(?i)[?&](?:sig|x-(?:amz|goog)-signature)=(?P<secret>[\w%+/=-]{20,}+)",
        if_generated,
    ),
    rule(
        "jdbc:oracle",
        r"""jdbc:oracle:\w{1,8}:\w{1,64}/"?(?P<secret>[^\s"']{3,256})"?@""",
        unless_placeholder,
    ),
    rule(
        "@tcp|@unix(",
        r"""(?<=\w):(?P<secret>[^\s:"'`]{3,128})@(?:tcp[46]?|unix)\(""",
        unless_placeholder,
    ),
    rule(
        "pwd={|password={",  # ODBC
        r"(?i); ?(?:pwd|password)=\{(?P<secret>(?:[^}\n]|\}\}){3,256}+)\}",
        lambda match: values.is_mixed(match["secret"]) and not values.is_code(match["secret"]),
    ),
    # Headers
    rule(
        "authorization",
        r"""(?i)authorization\\?["']?\]?[ \t]?[:=,][ \t]?\\?["'`]?(?P<scheme>[a-z-]{3,12}[ ])?+"""
        r"(?P<secret>[\w~+/=-]{8,}+(?:[.:|][\w~+/=-]++)*+)(?![(\[])",
        _if_authorization,
    ),
    rule("bearer ", r"(?i)\bbearer (?P<secret>[\w~+/=-]{16,}+(?:\.[\w~+/=-]++)*+)", if_generated),
    rule(
        "cookie",
        r"(?i)(?:sess(?:ion)?(?:_?id)?|\bsid)=(?P<secret>[\w%.+/=-]{16,}+)",
        if_generated,
    ),
    # SQL
    rule(
        "identified|password",
        r"(?i)\b(?:identified\s(?:(?:with|via)\s\S{1,40}+\s)?(?:by|as|using)\s(?:password\s?\(?)?"
        rf"|password(?:\s|\s?\(|\s?=\s?(?=N')|\sfor\s\S{{1,80}}+\s?=\s?))[NE]?{_QUOTED}",
        _if_sql_password,
    ),
    rule("identified by", r"(?i)\bidentified by (?P<secret>[\w#$!]{6,64}+)", if_chosen),
    # Files: .netrc, .pgpass, Redis, environment files and XML
    rule(
        "password",
        r"\b(?:machine\s{1,9}\S{1,256}+|default)(?P<fields>(?:\s{1,20}+(?:login|account|port)\s"
        r"\S{1,256}+){0,3})\s{1,20}+password\s{1,9}(?P<secret>\S{3,256}+)(?=(?P<next>\s{1,20}\w+\s))?",
        _if_netrc,
    ),
    rule(
        "pgpass|:543|:6432:|*:",
        r"""(?<![^\s"'`])(?:[A-Za-z*][\w.-]{0,128}+|\d{1,3}(?:\.\d{1,3}){3}):(?:\d{4,5}|\*)"""
        r"""(?::[A-Za-z_*][\w.@-]{0,64}+){2}:(?P<secret>[^\s"'`]{3,256}+)""",
        unless_placeholder,
    ),
    rule(
        "requirepass|masterauth|auth-pass|auth_pass|rootpw|bindpw",
        r"""\b(?:requirepass|masterauth|auth-pass \S{1,64}+|auth_pass|rootpw|bindpw)[ \t]{1,24}"""
        r"""["']?(?![a-z]+ [a-z])(?P<secret>[^\s"'`]{3,256}+)""",
        unless_placeholder,
    ),
    rule(
        "password=|secret=|secret_key=",  # A line of an environment file can hold anything.
        r"(?m)^(?:export )?[A-Z_]{0,40}(?:PASSWORD|SECRET|SECRET_KEY)=(?![\w.]++[(\[]\w*+[)\]])"
        r"""(?P<secret>[^\s"'`]{8,256}+)(?<!,)\r?$""",
        lambda match: if_credential(match) and not values.is_slug(match["secret"]),
    ),
    rule(
        "</",
        r"(?i)<[\w:.-]{0,40}(?:password|passphrase|secret|(?:api|secret)_?key)>"
        r"(?P<secret>[^\s<]{4,4096}+)</",
        unless_placeholder,
    ),
    # Calls that take a user and a password
    rule(
        "auth|credential|login(",
        r"(?:\bauth ?[=:] ?[(\[]|(?i:(?:basic|digest|ntlm|proxy)_?auth\w{0,10}|credentials?"
        rf"|\.login|\.auth|authenticat(?:e|ion))\()\s{{0,20}}(?:{_LITERAL}|[\w.]{{1,40}}),"
        rf"\s{{0,20}}{_QUOTED}",
        lambda match: if_chosen(match) or (match[0][:4] == "auth" and unless_placeholder(match)),
    ),
    rule(
        "getconnection(|mysqli|pdo(",
        r"(?:getConnection|mysqli(?:_connect)?|PDO)\("
        rf"(?:(?:{_LITERAL}|[$\w.]{{1,40}}), ?){{2}}{_QUOTED}",
        unless_placeholder,
    ),
]
