"""Values behind a telling name: in code, settings, flags, tables and sentences."""

import re
from collections.abc import Iterator

from aforesaid.engine.cleaning import values
from aforesaid.engine.cleaning.rules import MASK, Rule, Span, after, before, if_chosen, rule

# "Password" in other languages. Stems, where the word is inflected.
_FOREIGN = (
    "passwort|kennwort|contraseña|contrasena|clave|mot de passe|mdp|senha|palavra-passe|wachtwoord"
    "|parola|hasło|haslo|heslo|lösenord|adgangskode|kodeord|passord|salasana|jelszó|şifre|lozinka"
    "|geslo|kata sandi|mật khẩu|парол|κωδικός|סיסמה|סיסמא|كلمة المرور|كلمة السر|رمز عبور|पासवर्ड"
    "|รหัสผ่าน|パスワード|暗証番号|비밀번호|비번|암호|패스워드|密码|密碼|口令"
)
_FOREIGN_KEY = "密钥|金鑰|令牌|トークン|キー|토큰|токен|ключ|schlüssel"
_PASSWORD = rf"(?ui:pass(?:word|wd|phrase|code)|(?<![^\W_])pwd?\b|{_FOREIGN})"
_HEADING = (
    rf"(?:(?P<before>[|,;\t])|^)[ \"*]{{0,9}}{_PASSWORD}[ \"*]*+"
    r"(?(before)(?:(?P=before)|\r?$)|(?P<after>[,;\t]))"
)
_TELLING_WORD = r"pass(?:word|wd|phrase|code)?|pwd?|secret|token|key|credentials?|auth|_pat"
_VARIANT = r"[_-](?:prod(?:uction)?|dev|staging|test|live|local|old|new|base|data|\d\d?)"
_SIGN = r"""
    (?::\ (?:str|string))?[ \t]{0,24}+(?::=|=>|[:=])(?:\*\*)?[ \t]{0,24}+
  | \ ?[\[(][^\])\n]{1,40}+[\])]:[ ]                    # a prompt with its default
  | (?:,?\r?\n[ ]{1,24}|,?\ )["']?(?i:value)["']?[:=]\ ?  # a name and a value, in YAML, JSON or XML
  | ><value> | (?<=["']),\ ?(?=["'][^\n]{1,256}?["']\ ?\)) | \((?=["'])  # a call's last argument
  | \ {1,24}\|\ {1,24}                                  # a table's row
  | (?:\ for\ [\w .-]{1,40}?)?\ (?:is|was):?[ ]
  | [ ](?![\w-]{1,64}+(?:=[^=\s]|:))
"""
_VALUE = r"""
    (?:[bru]?(?P<quote>\\?["'`“‘]))?
    (?P<secret>(?(quote)
        [^\s"'`“”‘’\\,)+](?:[^\s"'`”’\\]|\\(?!["']))*+[^\r\n"'`”’\\]{0,100}+(?=\\?["'`”’])
      | [^\s"'`=,;()\[\]{}<>\\|]
        (?:[^\s"'`,;&()\[\]{}<>\\.@，。]|@(?![\w-]++[./])|\.(?=[\w.])|&(?![\w-]{1,40}=|&)){2,}+
    ))
"""
# A word of a sentence, without the punctuation around it. Other scripts need no space to end it.
_SPOKEN = r"""(?P<secret>[A-Za-z0-9!@#$%^&+_~](?:[!#-&+\-/-9=@-Z^_a-z~À-ÿ]|[.*?:](?=[!-~]))"""
_SPOKEN += r"""{3,80}+)(?![(\[])"""
_LINK = (
    r"is|was|be|to|now|as|it's|reads|remains|use|try|ist|lautet|war|heißt|auf|zu|jetzt|es|era|a|por"
    r"|ahora|est|en|sera|é|è|para|er|är|on|to|je|jest|na|là|adalah|это|на|теперь|будет|[—–=→-]|->"
)

_NOT_SECRET = (
    r"public|publishable|cache|primary|foreign|partition|sort|idempotency|page|paging|pagination"
    r"|next|prev|previous|continuation|cursor|cancel|cancellation|design|colou?r|theme"
)
_ACCOUNT = (
    r"db|database|sql|mysql|pg|postgres|mongo|redis|smtp|imap|e?mail|s?ftp|ssh|ldap|mqtt|rabbitmq"
    r"|user|admin|root|login|auth|proxy|wifi|vpn|key|store|keystore|default|api|app|account"
)
_GRANTS_ACCESS = r"api|access|auth|bearer|secret|private|admin|session|refresh|client|jwt|bot|app"
_INTERFACE = (
    r"forgot|forgotten|reset|change|update|confirm|repeat|retype|show|hide|toggle|enter|invalid"
    r"|wrong|weak|missing|label|lbl|title|hint|msg|message|error|err|route|path|url|page|action"
    r"|event|field|type|input|column|col|header|param|prop|attr|icon|btn|button|env|pref|has|use"
)
_STORED_OBJECT = r"pull|tls|ssl|existing|certs?|ca|registry|regcred|k8s|kube|creds|credentials"


def _any(pattern: str, words: list[str]) -> bool:
    return any(re.fullmatch(pattern, word) for word in words)


def _if_assigned(match: re.Match[str]) -> bool:
    """Judge a value by how telling its name is, and by how surely it is a literal."""
    value, quoted, sign = match["secret"], bool(match["quote"]), match["sign"]
    following = after(match, 1)
    if values.is_placeholder(value):
        return False
    if not quoted and (following in ("(", "[") or values.is_code(value)):
        return False
    if not quoted and (":" in sign or "|" in sign) and (values.is_type(value) or following == "<"):
        return False
    ahead = re.sub(r"(?i)\b(api|access|secret|private|license) $", r"\1_", before(match, 60))
    name = re.split(r"[^A-Za-z0-9_-]", ahead)[-1] + match["word"]
    is_flag = name.startswith("--")
    if sign == " " and is_flag and not quoted and _is_sentence(match):
        return False
    if sign == " " and not is_flag and not re.search(r"\b(?:ENV|ARG|[Ss]etenv|setx) \w*$", ahead):
        # Mere nearness, as in "use token ...", is no ground for masking a hash or an id.
        return (
            len(value) >= 24
            and _is_token(name, value, literal=False)
            and (name.isupper() or not values.is_hex(value))
        )
    is_loose = sign.strip() in (",", "(", "|")  # Lists, look-ups and tables of fields have these.
    is_set = sign != "(" and re.search(r"(?i)(?:define|setenv|setProperty)\( ?.[\w.]*$", ahead)
    if is_loose and not (is_set or values.is_chosen(value) or _is_random(value)):
        return False
    if _names_something(name, value, is_json=quoted and ":" in sign and "=" not in sign):
        return False
    is_variable = name.isupper() and sign.endswith(("=", " ")) and "is" not in sign
    return _is_secret(name, match, literal=quoted or is_flag or is_variable)


def _is_secret(name: str, match: re.Match[str], *, literal: bool) -> bool:
    value, sign, following = match["secret"], match["sign"], after(match, 1)
    if re.search(r"(?i)pass(?:word|wd|phrase|code)$|pwd?$|secret(?:[_-]?key)?$", name):
        fills_a_setting = sign.strip() in ("=", ":") and sign != " = " and following in "\r\n;&"
        plain_word = bool(re.fullmatch("[a-z]+|[0-9]+", value))
        return _is_password(value, literal=literal or (fills_a_setting and plain_word))
    if name.lower().endswith("pass"):  # Compilers, renderers and test runs have passes too.
        if _any(f"(?:{_ACCOUNT})(?:pass)?", values.words(name)[-2:]):
            return _is_password(value, literal=literal)
        is_word = values.words(name)[-1] == "pass" and not value.lower().startswith("test")
        if is_word and values.is_chosen(value) and not re.fullmatch(r"[a-z]+\d", value):
            return not values.is_slug(value)
    return _is_token(name, value, literal=literal)


def _is_random(value: str) -> bool:
    return len(value) >= 20 and values.is_generated(max(re.split(r"[^A-Za-z0-9+]", value), key=len))


def _is_sentence(match: re.Match[str]) -> bool:
    """Whether a flag is being talked about, as in "the --password option is deprecated"."""
    value = match["secret"]
    goes_on = value.isalpha() and re.match(r"(?: [a-z]+){2}", after(match, 40))
    return values.is_prose(value) or bool(goes_on)


def _names_something(name: str, value: str, *, is_json: bool) -> bool:
    """Whether the value is a caption, a route, a key of a table, or the name of a stored secret."""
    own, given = values.words(name), values.words(value)
    if own[-1] == "secret" and not _any(_GRANTS_ACCESS, own[:-1]):
        is_name = value.islower() and (value.isalpha() or values.is_slug(value))
        if is_name and _any(f"{_STORED_OBJECT}|secrets?", own[:-1] + given):
            return True
    if re.search(r"[\d!@#$%^&*+]", value.rstrip("!")):
        return False
    is_caption = value.istitle() or not value.isascii()
    repeats_name = own[-1] in given and (
        len({*own} & {*given}) > 1 or value.isupper() or bool(re.search("[./:]", value))
    )
    return (
        repeats_name
        or (is_caption and is_json)
        or bool(re.fullmatch(rf"(?i)(?:\S+ )?(?:{_FOREIGN}).{{0,12}}", value))
        or (_any(_INTERFACE, own[:-1] + given) and not values.is_generated(value))
    )


def _is_password(value: str, *, literal: bool) -> bool:
    if " " in value:  # A passphrase, unless it is a message about one.
        return value.islower() and not re.search("pass|secret|must|required", value)
    return len(value) >= 4 and (literal or values.is_mixed(value))


def _is_token(name: str, value: str, *, literal: bool) -> bool:
    words = values.words(name)
    if " " in value or not value.isascii() or _any(_NOT_SECRET, words):
        return False
    if re.search(
        r"(?i)token$|secret$|(?:api|access|secret|private|account|auth|license)[_-]?key$", name
    ):
        if values.is_slug(value) and not _any(_GRANTS_ACCESS, words):
            return False
        chosen = values.is_mixed(value) and (literal or len(value) >= 12)
        return len(value) >= 8 and (chosen or values.is_generated(value))
    # A bare "key" or "auth" names all sorts of things, hashes and ids among them.
    return (
        not {"key", "auth", "pass", "credential", "credentials", "pat"}.isdisjoint(words[-1:])
        and bool(re.fullmatch(r"[\w+/=-]+", value))
        and _is_random(value)
        and ((name.isupper() and len(words) > 1) or not values.is_hex(value))
    )


def _if_labelled(match: re.Match[str]) -> bool:
    """Behind a colon a short or numeric value counts too, unless a sentence goes on from it."""
    value = match["secret"]
    if values.is_chosen(value):
        return True
    is_odd = value.isdigit() or (values.is_mixed(value) and not values.is_type(value))
    ends = re.match(r"""["'`」”]?(?:[ \t]*(?:$|[\r\n])|[,.;，。])""", after(match, 20))
    return is_odd and bool(ends) and not (values.is_placeholder(value) or values.is_code(value))


def _spoken(text: str) -> Iterator[Span]:
    """Passwords that a sentence leads up to, as in "I changed the password on staging to …"."""
    for label in re.finditer(rf"{_PASSWORD}(?![A-Za-z_.-]\w|[(\[=])", text):
        clause = re.split(r"[.!?;](?:\s|$)|[。\n]", text[label.end() : label.end() + 160])[0]
        for word in re.finditer(_SPOKEN, text[label.end() : label.end() + len(clause) + 1]):
            between = clause[: word.start()].rstrip(" \"'`*“‘„«「")
            is_led_to = (
                len(between) <= 60
                and not re.search(r"[(){}\[\]=<>|]", between[:-1])
                and re.search(rf"(?i)(?:^\w?|(?<!\S)(?:{_LINK})|[:：]|[\u0e00-\uffff])$", between)
            )
            if is_led_to and values.is_chosen(word["secret"]):
                yield label.end() + word.start(), label.end() + word.end()
                break


def _columns(text: str) -> Iterator[Span]:
    """The cells under a table's heading "password", in Markdown, CSV or TSV."""
    column, separator, width, start = None, "", 0, 0
    for line in text.splitlines(keepends=True):
        cells = line.split(separator) if column is not None else []
        if column is not None and len(cells) == width:
            value = cells[column].strip().strip("`\"'")
            if MASK not in value and " " not in value and values.is_chosen(value):
                at = start + sum(map(len, cells[:column])) + column + cells[column].index(value)
                yield at, at + len(value)
        elif heading := re.search(_HEADING, line):
            separator = heading["before"] or heading["after"]
            width = line.count(separator) + 1
            column = line.count(separator, 0, heading.start()) + bool(heading["before"])
        else:
            column = None
        start += len(line)


_PASSWORD_CUES = f"pass|pw|{_FOREIGN}"
RULES = [
    rule(
        "pass|pw|secret|token|key|credential|auth|_pat",
        rf"""(?x)(?P<word>(?i:{_TELLING_WORD}))(?i:{_VARIANT})?(?:\\?["'`]\]?|\*\*)?
            (?P<sign>{_SIGN}){_VALUE}""",
        _if_assigned,
    ),
    rule(
        f"{_FOREIGN}|：",
        rf"""(?:(?ui:{_FOREIGN})[ьяе]?["'*]{{0,2}}[ \xa0]?[:=：|]|{_PASSWORD}：)"""
        rf"""[ \xa0\u3000"'`*「“]{{0,9}}{_SPOKEN}""",
        _if_labelled,
    ),
    rule(
        _FOREIGN_KEY,
        rf"""(?ui:{_FOREIGN_KEY}) ?[:=：是为は]["'` ]{{0,3}}(?P<secret>[\w+/=-]{{20,}}+)""",
        lambda match: values.is_generated(match["secret"]) and not values.is_slug(match["secret"]),
    ),
    Rule(_PASSWORD_CUES.split("|"), _spoken),
    Rule(_PASSWORD_CUES.split("|"), _columns),
    rule(
        "password",
        rf"""(?<![^\s"'`]){_SPOKEN}["'`]? (?:is|as|for) (?:the|my|our|your|a) """
        r"(?:\w+ ){0,2}password\b(?! [a-z]{5})",
        if_chosen,
    ),
    rule(
        "login|log in|sign in|cred|pass",
        r"(?i)\b(?:(?:log ?in|sign in) (?:with|as|is)|login:|cred(?:ential)?s(?: are|:)"
        rf"|user(?:name)?/pass(?:word)?(?: is|:)) `?[\w.@+-]{{2,64}}+`?(?: ?/ ?|:)`?{_SPOKEN}",
        if_chosen,
    ),
]
