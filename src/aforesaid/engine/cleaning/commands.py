"""Passwords in the arguments of commands whose flags do not say what they hold."""

import re

from aforesaid.engine.cleaning import values
from aforesaid.engine.cleaning.rules import Judge, Rule, if_generated, rule, unless_placeholder

# A program's name starts a word or follows its folder, unlike the `mysql` of /var/lib/mysql.
_START = r"(?:(?<![\w/.=-])|(?<=bin/)|(?<=\./)|(?<=\\n))"
_GAP = r"(?:[ \t]|[\\`^]\r?\n){1,40}+"  # A command can go on in the next line.
_WORD = r"""(?>"[^"]{0,400}+"|'[^']{0,400}+'|(?:[^\s|;&\\`]|\\\S){1,400}+)"""
_OPERAND = rf"(?!-){_WORD}{_GAP}"
_SECRET = r"""["']?(?P<secret>(?<=')[^'\n]{3,256}+(?=')|(?<=")[^"\n]{3,256}+(?=")"""
_SECRET += r"""|(?<!["'])[^\s"'`|;&<>-][^\s"'`]{2,256}(?<![;,.\\]))"""
_USER = r"""["']?[^\s:,%"'/-][^\s:,%"'/]{0,128}+"""
_REST = r"""(?P<secret>[^\s"'`]{3,256}+)"""
_CURL_USER = r"(?:-[A-Za-z]{0,6}?[uU] ?|--(?:proxy-)?user[ =])"
_READS_PASSWORD = (
    r"(?:--password-stdin|--with-token|--passphrase-fd|--stdin|sudo(?: -\w+)? -\w?S|kinit"
    r"|cryptsetup|(?:docker|podman) secret create)\b"
)


def _if_argument(match: re.Match[str]) -> bool:
    is_port = re.match(r"[\d.]+:\d", match["secret"])  # As in `docker run --name mongo -p 1:1`.
    return unless_placeholder(match) and not is_port and not values.is_code(match["secret"])


def _command(programs: str, place: str, judge: Judge = _if_argument) -> Rule:
    """A rule for a place among the arguments of some programs. A `*` ends a family's name."""
    names = programs.replace("*", r"[\w-]{0,12}+")
    pattern = rf"{_START}(?:{names})(?:\.exe)?{_GAP}(?:{_WORD}{_GAP}){{0,24}}?{place}"
    return rule(programs.replace("*", "").lower(), pattern, judge)


RULES = [
    _command("mysql*|mariadb*|7z*|unrar|rar", rf"-p{_SECRET}"),
    _command("mysqladmin|mariadb-admin|nmcli", rf"password{_GAP}{_SECRET}"),
    _command(
        "mongo*|cqlsh|cypher-shell|twine upload|jf rt|rabbitmqadmin|couchbase-cli|docker login"
        "|podman login|az login|oc login|cf login|registry login|buildah login|skopeo login"
        "|nerdctl login|oras login|auth login",
        rf"-p(?:{_GAP}|=){_SECRET}",
    ),
    rule("sshpass", rf"\bsshpass{_GAP}-p(?:{_GAP})?{_SECRET}", _if_argument),
    _command(
        "sqlcmd|osql|isql|tsql|bcp|ipmitool|mosquitto_*|unzip|zip|ssh-keygen",
        rf"-\w?P(?:{_GAP})?{_SECRET}",
    ),
    _command("ssh-keygen", rf"-N{_GAP}{_SECRET}"),
    _command("redis-*|valkey-*|keydb-cli", rf"(?:-a|--pass|(?i:auth)){_GAP}{_SECRET}"),
    _command("ldap*|add-generic-password|add-internet-password", rf"-w{_GAP}{_SECRET}"),
    _command("openssl", rf"-k{_GAP}{_SECRET}"),
    _command("openssl|apksigner", rf"""["']?pass:{_REST}"""),
    _command(
        "keytool|jarsigner|influx|sqlpackage",
        rf"-(?:(?:src|dest)?(?:store|key)pass|new|password){_GAP}{_SECRET}",
    ),
    _command("htpasswd", rf"-(?=\w{{0,5}}n)\w{{0,5}}b\w{{0,5}}{_GAP}{_OPERAND}{_SECRET}"),
    _command(
        "htpasswd|mosquitto_passwd",
        rf"-(?!\w{{0,5}}n)\w{{0,5}}b\w{{0,5}}{_GAP}(?:-\w+{_GAP}(?:\d+{_GAP})?){{0,4}}+"
        rf"(?:{_OPERAND}){{2}}{_SECRET}",
    ),
    _command("rabbitmqctl", rf"(?:add_user|change_password){_GAP}{_OPERAND}{_SECRET}"),
    rule(
        "net user|wpa_passphrase",
        rf"(?:\bnet user|wpa_passphrase){_GAP}{_OPERAND}(?!/)(?![a-z]+ [a-z]){_SECRET}",
        _if_argument,
    ),
    rule(
        "-asplaintext",
        rf"(?i)ConvertTo-SecureString(?: -(?:String|AsPlainText|Force)){{0,3}} {_SECRET}",
        _if_argument,
    ),
    # A user and a password in one argument
    _command("curl", rf"{_CURL_USER}{_USER}:(?!/|\d{{1,5}}\s){_REST}"),
    _command(
        "curl", rf"""{_CURL_USER}["']?(?P<secret>[\w-]{{16,256}}+):[xX]?(?!\w)""", if_generated
    ),
    _command("http|https|xh", rf"(?:-a|--auth)[ =]{_USER}:{_REST}"),
    _command("lftp", rf"-u {_USER},{_REST}"),
    _command("smb*|rpcclient", rf"(?:-U ?|--user[ =]){_USER}%{_REST}"),
    rule(
        "sqlplus|expdp|impdp|sqlldr|rman",
        rf"""\b(?:sqlplus|expdp|impdp|sqlldr|rman target)(?: -\w+){{0,3}} {_USER}/"""
        r"""(?P<secret>[^\s"'`]{3,256}(?=@)|[^\s"'`@]{3,256}+)""",
        _if_argument,
    ),
    # On standard input
    rule(
        "stdin|--with-token|passphrase-fd|sudo|kinit|cryptsetup|secret create",
        rf"""\b(?:echo|printf)(?: -\w+| ["']?%s(?:\\n)?["']?)? {_SECRET}["']? ?\|"""
        rf"(?:[^\n|;&]|(?<=\\)\n){{0,200}}?{_READS_PASSWORD}",
        _if_argument,
    ),
    rule("<<<", rf"{_READS_PASSWORD}[^\n|;&]{{0,200}}?<<< ?{_SECRET}", _if_argument),
    rule("chpasswd", rf"""\becho {_USER}:{_REST}["']? ?\| ?(?:sudo )?chpasswd""", _if_argument),
]
