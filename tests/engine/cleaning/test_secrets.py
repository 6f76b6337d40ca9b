import random
import string
import subprocess
import sys
import uuid

import pytest

from aforesaid.engine.cleaning.secrets import MASK, mask
from tests.support.keys import ALPHANUMERIC, HEX, URL_SAFE, github_token, random_text

SHAPES = [
    ("sk-ant-api03-", 95, URL_SAFE),
    ("sk-proj-", 120, URL_SAFE),
    ("sk-", 48, ALPHANUMERIC),
    ("sk-", 32, HEX),
    ("gsk_", 52, ALPHANUMERIC),
    ("hf_", 34, string.ascii_letters),
    ("nvapi-", 64, URL_SAFE),
    ("AKIA", 16, string.ascii_uppercase + "234567"),
    ("AIza", 35, URL_SAFE),
    ("ya29.", 100, URL_SAFE),
    ("dop_v1_", 64, HEX),
    ("hvs.", 90, URL_SAFE),
    ("ghp_", 36, ALPHANUMERIC),
    ("github_pat_", 82, ALPHANUMERIC + "_"),
    ("glpat-", 20, URL_SAFE),
    ("npm_", 36, ALPHANUMERIC),
    ("pypi-AgE", 150, URL_SAFE),
    ("sk_live_", 24, ALPHANUMERIC),
    ("whsec_", 32, ALPHANUMERIC),
    ("xoxb-1234-", 40, ALPHANUMERIC),
    ("shpat_", 32, HEX),
    ("sb_secret_", 31, URL_SAFE),
]
SURROUNDINGS = [
    "{}",
    "Use {} for now.",
    '"{}"',
    "`{}`",
    "密钥是{}。",
    '"a\\n{}\\n"',
    "({})",
    "x={}",
]

TOKEN_PLACES = [
    "export SHOP_API_TOKEN={}",
    'export SHOP_API_TOKEN="{}"',
    "AWS_SECRET_ACCESS_KEY={}",
    "aws_secret_access_key = {}",
    "STRIPE_KEY={}\r\nDEBUG=1",
    '{{"apiKey": "{}", "retries": 3}}',
    '{{\\"access_token\\": \\"{}\\"}}',
    "client_secret: {}",
    "SECRET_KEY_BASE={}",
    "API_KEY_PROD={}",
    "ENV API_TOKEN {}",
    "https://{}@example.test/shop.git",
    "api_key: str = '{}'",
    'token := "{}"',
    "'secret' => '{}',",
    'os.environ["SERVICE_TOKEN"] = "{}"',
    "//registry.example.test/:_authToken={}",
    "https://example.test/v1?api_key={}&page=2",
    "https://example.test/blob?sv=2024&sig={}",
    "AccountName=shop;AccountKey={};EndpointSuffix=example.test",
    'curl -H "Authorization: Bearer {}" https://example.test',
    "Authorization: Basic {}",
    '{{"Authorization": "Token {}"}}',
    "X-Api-Key: {}",
    "Cookie: theme=dark; sessionid={}; lang=en",
    "deploy --token {} --verbose",
    "deploy --api-key={}",
    "My API key is {}.",
    "Here is the token: {}",
    "The key SHOP_TOKEN={} stopped working",
    "**API key:** `{}`",
    "https://hooks.slack.com/services/T01/B02/{}",
    "https://x-access-token:{}@example.test/shop.git",
]
PASSWORD_PLACES = [
    "postgres://app:{}@db.example.test/shop",
    "redis://:{}@localhost:6379/0",
    "DB_PASSWORD={}",
    "PGPASSWORD={} psql -h db",
    "SMTP_PASS={}",
    "  POSTGRES_PASSWORD: {}\n  POSTGRES_DB: shop",
    "- name: DB_PASSWORD\n  value: {}",
    'connect(user="app", password="{}")',
    '{{"password": "{}"}}',
    "login --password {}",
    "mysql -u root -p{} shop",
    "sshpass -p '{}' ssh host",
    "docker login -u ann -p {} registry.example.test",
    "redis-cli -h cache -a {} ping",
    "curl -u ann:{} https://example.test",
    "CREATE USER app WITH PASSWORD '{}';",
    "CREATE USER app IDENTIFIED BY '{}';",
    "<password>{}</password>",
    "machine example.test login ann password {}",
    "machine example.test\n\tpassword {}\n\tlogin ann",
    "/usr/bin/mysqldump --single-transaction \\\n  -u ann \\\n  -p{} crm",
    "mysqladmin -uann password '{}'",
    'mongodump --uri "mongodb://db/?a=1&b=2" -u ann -p {}',
    "bcp crm.dbo.leads out leads.txt -U ann -P{}",
    "curl -fsSLu 'ann:{}' https://example.test",
    "ldapsearch -x -D cn=ann -w {} -b dc=test",
    "smbclient //files/share -U ann%{}",
    "sqlplus ann/{}@crm",
    "htpasswd -nbB ann {}",
    "htpasswd -c -b .htpasswd ann {}",
    "rabbitmqctl add_user ann {}",
    "openssl rsa -in a.pem -passout pass:{} -out b.pem",
    "keytool -importkeystore -srcstorepass {} -srckeystore a.p12",
    "unzip -P {} report.zip",
    'printf "%s" "{}" | helm registry login r.test -u ann --password-stdin',
    "echo '{}' | sudo -S reboot",
    "echo 'ann:{}' | chpasswd",
    'ConvertTo-SecureString "{}" -AsPlainText -Force',
    "jdbc:oracle:thin:ann/{}@//db:1521/crm",
    "ann:{}@unix(/run/mysql.sock)/crm",
    "localhost:5432:*:ann:{}",
    "alter role ann encrypted password '{}';",
    "CREATE LOGIN ann WITH PASSWORD = N'{}';",
    "CREATE USER ann IDENTIFIED VIA ed25519 USING PASSWORD('{}');",
    "masterauth {}",
    "ENV SMTP_PASSWORD {}",
    'define( "SMTP_PASSWORD", "{}" );',
    "<db.password>{}</db.password>",
    '<property name="password" value="{}"/>',
    "get(url, auth=(user, '{}'))",
    'DriverManager.getConnection(url, "ann", "{}")',
]
LOOSE_PLACES = [
    "We reset Ann's password on staging to {}, so try again.",
    "The wifi password is now {}",
    "password {} should work",
    "Use {} as the admin password.",
    "Log in with ann / {} please",
    "| Password | `{}` |",
    "| host | password | note |\n|---|---|---|\n| db | {} | new |",
    "user,password\nann,{}",
    "password,user\n{},ann",
    'config.setPassword("{}");',
    "smtp.login('ann', '{}')",
    "Server=db;PWD={{{}}};",
    "auth: {{ user: 'ann', pass: '{}' }}",
    "Password [none]: {}",
    "Mein Datenbankpasswort ist {}.",
    "La contraseña del servidor es {}",
    "Le mot de passe est « {} ».",
    "A senha é {}",
    "Wachtwoord = {}",
    "Hasło: {}",
    "Şifre: {}",
    "Пароль от базы — {}",
    "パスワードは{}です。",
    "비밀번호는 {}입니다",
    "登录密碼：{}，别外传",
    "كلمة المرور: {}",
]
HARMLESS = [
    "Fixed in " + random_text(40, HEX) + ", see also " + random_text(7, HEX) + ".",
    "commit=" + random_text(40, HEX),
    "key: " + random_text(40, HEX),
    f"request_id={uuid.UUID(int=7**45)} idempotency_key={uuid.UUID(int=5**55)}",
    "Rotated the token " + random_text(40, HEX),
    "https://registry.example.test:4873/@shop/ui and file://C:/Users/ann@work",
    "sha256:" + random_text(64, HEX),
    "public_key = " + random_text(44),
    "next_page_token=" + random_text(30),
    "export OPENAI_API_KEY=your-api-key-here",
    "OPENAI_API_KEY=sk-...",
    "GITHUB_TOKEN=ghp_" + "x" * 36,
    "API_KEY=<your key>",
    "DB_PASSWORD=${DB_PASSWORD}",
    "DB_PASSWORD=$DB_PASSWORD",
    "DB_PASSWORD=$(cat /run/secrets/db)",
    "DB_PASSWORD=\nDB_HOST=db1",
    "token: ${{ secrets.GITHUB_TOKEN }}",
    "PWD=/home/ann/shop2",
    "PRIVATE_KEY=./keys/id_ed25519",
    'api_key = os.environ["API_KEY"]',
    "const secret = process.env.JWT_SECRET;",
    "SECRET_KEY = os.getenv('SECRET_KEY')",
    "password = request.form.get('password')",
    "connect(password=password, token=self.token2)",
    "password = hashed_password",
    "password1 = forms.CharField()",
    "def login(user: str, password: str) -> Token:",
    "interface Login {\n  password: string;\n}",
    'errors.password = "Password is required"',
    'input("Enter your password: ") + suffix("x1")',
    'eos_token = "<|endoftext|>"',
    "max_tokens=4096, token=12, key=lambda x: x[1]",
    'headers = {"Authorization": f"Bearer {token}"}',
    "Authorization: Bearer YOUR_ACCESS_TOKEN",
    "Authorization: required for all endpoints",
    "postgres://user:password@localhost/shop",
    "postgres://app:${PASSWORD}@db/shop",
    "http://localhost:3000?email=ann@example.test",
    "ssh://git@example.test:22/shop.git",
    "docker run -u 1000:1000 -p 3306:3306 mysql && curl localhost",
    "mysql -u root -p shop",
    "docker login --password-stdin",
    "The password is stored as a hash, and the token is base64-encoded.",
    "The secret is patience. The key is consistency.",
    "Here's the secret: practice every day.",
    "I will share a secret: **dry rubs** work best.",
    "Tests pass: 120ms in all",
    "monkey=banana123456789 and a task-management-application-for-teams",
    "sk-learn-compatible-estimator-interface",
    'pem.replace("-----BEGIN PRIVATE KEY-----", "").replace("-----END PRIVATE KEY-----", "")',
    "fn open(password: &str, secret: SecretString, token: OAuth2Token, key: Ed25519PrivateKey)",
    "type Form = {\n  secret: Buffer\n  password: object\n  token: Uint32Array\n}",
    "CHANGE_PASSWORD = 'auth/CHANGE_PASSWORD'",
    'ROUTE_PASSWORD = "/account/password"',
    'KEY_CLIENT_SECRET = "client_secret"',
    '"newPassword": "Nouveau mot de passe", "password": "Contraseña", "showPassword": "Anzeigen"',
    '"password": "пароль"',
    "existingSecret: postgres\nsecret: crm-db-credentials",
    "Password: !GetAtt Store.Value",
    "password = &buffer; SET password = :new_value",
    "OLDPWD=/Users/Ann/Work2",
    'first_pass = "lexer"; NUM_PASS=1500; opt --pass mem2reg',
    "--- PASS: TestE2E_Checkout (1.20s)",
    'spacing_token = "space-200"; continuation_token = "page_00012"',
    "Pass --password when you connect, or the --token flag.",
    "The password is incorrect! My password was stolen!",
    "tar -C /var/lib/mysql -pxf dump.tar; docker run --name mongo -p 27017:27017 mongo",
    "docker exec -u app:app web curl localhost",
    "Each job is identified by 'name' alone.",
    "Authorization: OAuth2+PKCE is planned",
    "The password is hashed with argon2id, and the password is in config2.yaml.",
    "Das Passwort ist AES256-verschlüsselt. Kennwort: siehe Tresor",
    "密码为8位以上，パスワードはbase64で保存",
    "| password | varchar(255) | required |\n| token | bytes32 | |",
    'fields = ("password", "password2"); data.get("token", "default")',
    "Order 4000 0566 5566 5556 and id=4000056655665556 weigh 0.4000056655665556",
    "The Mustang Shelby GT350R model can really take it to the next level",
    "key: Ed25519PrivateKey | Ed448PrivateKey",
    'SIGNED = ("authorization", "x-amz-content-sha256"); "--password requires --user"',
    "Call 219-09-9999 about GB00 WEST 1234 5698 7654 32",
    "İstanbul'da şifre yok. 我们决定把缓存迁移到新集群",
    "",
]


@pytest.mark.parametrize(("prefix", "length", "alphabet"), SHAPES)
def test_a_key_is_known_by_its_shape_wherever_it_stands(prefix, length, alphabet):
    for seed in range(20):
        key = prefix + random_text(length, alphabet, seed=seed)
        for place in SURROUNDINGS:
            assert mask(place.format(key)) == place.format(MASK)


@pytest.mark.parametrize("place", TOKEN_PLACES)
@pytest.mark.parametrize("alphabet", [ALPHANUMERIC, HEX, string.ascii_lowercase])
def test_a_random_value_is_known_by_its_place(place, alphabet):
    for seed in range(30):
        assert mask(place.format(random_text(32, alphabet, seed=seed))) == place.format(MASK)


@pytest.mark.parametrize("place", PASSWORD_PLACES)
@pytest.mark.parametrize(
    "password", ["not-a-real-pw", "swordfish", "hunter2", "N0t@Real!pw", "907153"]
)
def test_a_chosen_password_is_known_by_its_place(place, password):
    assert mask(place.format(password)) == place.format(MASK)


@pytest.mark.parametrize(
    ("place", "password"),
    [
        ("My password is {}.", "hunter2"),
        ("The password for the staging db is {}", "hunter2"),
        ("密码是{}。", "hunter2"),
        ("Use the token {} for CI.", random_text(40)),
        ("postgres://app:{}@db/shop", "not/real"),
        ("the wifi password is '{}'", "swordfish"),
        ("db:\n  password: {}\n", "swordfish"),
        ("Server=db;User Id=sa;Password={};", "Not4Real!"),
        ('passphrase = "{}"', "correct horse battery staple"),
        ('auth = "user=ann password={}"', "hunter2"),
        ("SECRET_KEY={}\nDEBUG=1", "n0t&(re@l;[ok]"),
        ("HEROKU_API_KEY={}", str(uuid.UUID(int=7**45))),
    ],
)
def test_passwords_in_speech_and_settings_are_masked(place, password):
    assert mask(place.format(password)) == place.format(MASK)


@pytest.mark.parametrize("place", LOOSE_PLACES)
@pytest.mark.parametrize("password", ["Maple42tree", "winter2031", "N0t@Real!pw", "q7Zk2mXw9p"])
def test_a_value_that_can_only_be_a_password_is_masked_wherever_one_is_announced(place, password):
    assert mask(place.format(password)) == place.format(MASK)


@pytest.mark.parametrize(
    ("place", "number"),
    [
        ("Use {} 12/31 for it", "4000 0566 5566 5556"),
        ("Amex: {}.", "3782-822463-10005"),
        ('{{"card": "{}"}}', "5555555555554444"),
        ("Pay with {} today", "2223003122003222"),
        ("{} BIC WESTGB22", "GB82 WEST 1234 5698 7654 32"),
        ("iban={};", "fr1420041010050500013m02606"),
        ("Send it to {} EUR 40", "BE68 5390 0754 7034"),
        ("My social security number is {}.", "219 09 9999"),
        ("name,ssn\nAnn,{}", "219-09-9999"),
    ],
)
def test_account_numbers_are_known_by_checksum_or_form(place, number):
    assert mask(place.format(number)) == place.format(MASK)


def test_an_aws_secret_key_is_known_by_the_key_id_beside_it():
    key_id = "AKIA" + random_text(16, string.ascii_uppercase)
    for seed in range(30):
        secret = random_text(40, ALPHANUMERIC + "/+", seed=seed)
        assert mask(f"{key_id} {secret}") == f"{MASK} {MASK}"


def test_a_json_web_token_is_masked():
    token = ".".join(["eyJ" + random_text(33), "eyJ" + random_text(80), random_text(43, URL_SAFE)])
    assert mask(f"It returned {token}.") == f"It returned {MASK}."


@pytest.mark.parametrize("kind", ["", "RSA ", "OPENSSH ", "ENCRYPTED "])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\\n", "\n    "])
@pytest.mark.parametrize("whole", [True, False])
def test_a_private_key_is_masked_even_when_cut_short(kind, newline, whole):
    lines = [f"-----BEGIN {kind}PRIVATE KEY-----", *(random_text(64, seed=n) for n in range(5))]
    if whole:
        lines += ["Qw==", f"-----END {kind}PRIVATE KEY-----"]
    assert mask(f"Here:\n{newline.join(lines)}\nWhy?") == f"Here:\n{MASK}\nWhy?"


def test_the_token_goes_while_the_hash_and_the_prose_stay():
    text = "Run export SHOP_API_TOKEN={} and deploy " + random_text(40, HEX) + " again."
    assert mask(text.format(random_text(32))) == text.format(MASK)


@pytest.mark.parametrize("text", HARMLESS)
def test_ids_placeholders_references_code_and_prose_stay(text):
    assert mask(text) == text


def test_any_mixture_loses_its_secrets_and_masks_only_once():
    chance = random.Random(1)
    for seed in range(500):
        token = random_text(32, seed=seed)
        lines = [*chance.sample(HARMLESS, 3), chance.choice(TOKEN_PLACES).format(token)]
        chance.shuffle(lines)
        masked = mask("\n".join(lines))
        assert masked == "\n".join(lines).replace(token, MASK)
        assert mask(masked) == masked


def test_masking_scraps_of_syntax_ends_and_is_idempotent():
    scraps = [*"\"'`=: \n@/\\-.,&$[]", "password", "TOKEN", "://", "Bearer ", "--", "eyJ", MASK]
    scraps += ["curl -u ", "mysql -p", "a1", "\ud83c", "\0", github_token(), random_text(24)]
    chance = random.Random(2)
    for _ in range(5000):
        masked = mask("".join(chance.choices(scraps, k=chance.randint(1, 14))))
        assert mask(masked) == masked


@pytest.mark.parametrize(
    "unit",
    [
        "a",
        " ",
        "sk-",
        "eyJ-",
        "key=",
        "key ",
        'token="',
        "://a:",
        "mysql ",
        "curl 'a' ",
        "password is ",
        "пароль:",
        "a,password\n",
        "DE12 ",
        "4000 ",
        "echo a | ",
        "-----BEGIN PRIVATE KEY-----",
    ],
)
def test_long_repetitive_text_does_not_hang(unit):
    # Quadratic work on this much text would run into the suite's time limit.
    text = unit * (100_000 // len(unit))
    assert mask(f"{text}\n{github_token()}").endswith(MASK)


def test_a_chain_of_secrets_that_uncover_each_other_does_not_hang():
    link = f"~ab1Q~{random_text(34)}"
    assert mask(f"See {link * 3} here") == f"See {MASK * 3} here"
    assert mask(f"See {link * 20_000} here") == f"See {MASK} here"


def test_importing_and_masking_clean_text_compile_no_pattern():
    program = (
        "import re, aforesaid.engine.capture; re.purge()\n"
        "from aforesaid.engine.cleaning.secrets import mask\n"
        "mask('Why is the build slow?'); print(len(re._cache))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "0\n"
