"""Made-up credentials, built at run time so that no key-shaped literal is ever committed."""

import random
import string

ALPHANUMERIC = string.ascii_letters + string.digits
URL_SAFE = ALPHANUMERIC + "-_"
HEX = "0123456789abcdef"


def random_text(length, alphabet=ALPHANUMERIC, *, seed=0):
    """The same random characters for the same arguments."""
    return "".join(random.Random(f"{seed}/{length}").choices(alphabet, k=length))


def github_token(*, seed=0):
    """A token that is known by its shape alone."""
    return "ghp_" + random_text(36, seed=seed)
