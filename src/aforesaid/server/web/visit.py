"""One request from a browser that is signed in."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Any, Generic, TypeVar
from urllib.parse import urlencode

from starlette.datastructures import URL
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from aforesaid.server.access import Access
from aforesaid.server.web import wording
from aforesaid.server.web.site import Site
from aforesaid.values import checks, moments
from aforesaid.values.errors import InvalidInputError
from aforesaid.values.filters import Filters
from aforesaid.values.memory import KINDS, Memory
from aforesaid.values.reports import Activity

_Row = TypeVar("_Row")
_MOST_CHOICES = 500  # A longer list is of no use in a menu.
_ZONE_COOKIE = "aforesaid_zone"  # Set by page.js.
_ANY_NEW_PROJECT = "(a new project)"  # It sees only what holds in every project.
_NOTICE_FIELDS = ("done", "erased")


@dataclass(frozen=True, slots=True)
class Page(Generic[_Row]):
    """One page of a longer list."""

    rows: Sequence[_Row]
    number: int
    has_more: bool


class Visit:
    """The visitor, what they asked for, and the means to answer them."""

    def __init__(self, site: Site, request: Request, access: Access, form: Mapping[str, str]):
        self.site = site
        self.request = request
        self.access = access
        self.form = form
        self.vault = access.vault
        self.user = access.user(self.asked("user"))
        self.project = self.asked("project")
        self.can_write = "write" in access.rights
        self.can_share = self.can_write and (access.key.may_share or "admin" in access.rights)
        self.can_choose_user = "all users" in access.rights
        self.zone: tzinfo | None = None
        """None, for this machine's zone, unless the browser has named one that we know."""
        with suppress(InvalidInputError):
            self.zone = moments.zone(request.cookies.get(_ZONE_COOKIE, ""))
        self.zone_name = str(self.zone) if self.zone else None
        self.now = site.server.config.clock().astimezone(self.zone)

    # What was asked

    def asked(self, name: str) -> str | None:
        """A value in the address. A field that was left blank counts as absent."""
        value = self.request.query_params.get(name, "")
        return value if value.strip() else None

    def asked_number(self, name: str) -> int | None:
        """A positive whole number in the address."""
        if (value := self.asked(name)) is None:
            return None
        if not (value.isdecimal() and len(value) <= 15 and int(value) > 0):
            raise InvalidInputError(f"{name} must be a number from 1 up, not {value!r:.60}.")
        return int(value)

    def typed_project(self) -> str | None:
        """The project in a form: its id, the short name that the pages show, or a new name."""
        typed, known = self.form.get("project", "").strip(), self.projects()
        ids = {name: id for id, name in known.items()}
        return (typed if typed in known else ids.get(typed, typed)) or None

    def filters(self) -> Filters:
        """The source, kind and days in the address. Days are the browser's, and inclusive."""
        filters: Filters = {}
        if source := self.asked("source"):
            filters["source"] = source
        if kind := self.asked("kind"):
            filters["kind"] = checks.choice(kind, "kind", KINDS)
        if since := self.asked("since"):
            filters["since"] = self.midnight(since)
        if until := self.asked("until"):
            filters["until"] = self.midnight(until, after=True)
        return filters

    def page(
        self, fetch: Callable[..., Sequence[_Row]], size: int, number: int | None = None
    ) -> Page[_Row]:
        """The page that was asked for, from a listing that takes `limit` and `offset`."""
        number = number or self.asked_number("page") or 1
        rows = fetch(limit=size + 1, offset=(number - 1) * size)
        return Page(rows[:size], number, has_more=len(rows) > size)

    # The browser's days

    def midnight(self, day: str, *, after: bool = False) -> datetime:
        """The moment at which a day begins, or ends."""
        try:
            start = date.fromisoformat(day) + timedelta(days=after)
            return moments.aware(datetime.combine(start, time(), self.zone), "day")
        except (ValueError, OverflowError, InvalidInputError):
            raise InvalidInputError(f"{day!r:.60} is not a day such as 2026-03-14.") from None

    def local(self, moment: datetime) -> datetime:
        """A moment on the browser's clock."""
        return moment.astimezone(self.zone)

    def last_day(self, end: datetime) -> date:
        """The last day that has a moment before `end`."""
        return self.local(end - timedelta.resolution).date()

    # What sessions start with

    def unfit_pins(self, memories: Sequence[Memory]) -> set[str]:
        """The ids of those pinned memories for which a block has no room, as recall itself says."""
        pins = [memory for memory in memories if memory.pinned and not memory.retired_at]
        given = {one.id for one in self.vault.dismissed(user=self.user)} if pins else set()
        for project in {pin.project or self.project or _ANY_NEW_PROJECT for pin in pins}:
            block = self.vault.recall("", user=self.user, project=project, preview=True)
            given.update(hit.memory.id for hit in block.hits)
        return {pin.id for pin in pins} - given

    def can_change(self, memory: Memory) -> bool:
        """Whether to offer changes. Of what is shared, members change their own alone."""
        is_theirs = self.user in (None, memory.author) or "admin" in self.access.rights
        return self.can_share and is_theirs if memory.shared else self.can_write

    # What there is to choose from

    def users(self) -> list[str]:
        """The most recently active users whom this visitor may look at."""
        everyone = self.vault.admin.users() if self.can_choose_user else []
        return [user.name for user in everyone[:_MOST_CHOICES] if user.name]

    def sources(self, activity: Sequence[Activity] | None = None) -> list[str]:
        """The sources in some activity, or else in all of the user's."""
        if activity is None:
            activity = self.vault.activity(user=self.user)
        return sorted({entry.source for entry in activity if entry.source})[:_MOST_CHOICES]

    def projects(self) -> dict[str, str]:
        """The most recently active projects, each with a name that tells it from the others."""
        latest = self.vault.projects(user=self.user)[:_MOST_CHOICES]
        return wording.project_names([project.name for project in latest if project.name])

    # Answering

    def url(self, path: str, /, **query: object) -> str:
        """The address of a page, for the same user. Values that are None are left out."""
        user = self.user if self.can_choose_user else None
        given = {name: value for name, value in (query | {"user": user}).items() if value}
        return f"{self.site.root}{path}{'?' * bool(given)}{urlencode(given)}"

    def here(self, **changes: object) -> str:
        """The address of this page, with some values changed."""
        query = dict(self.request.query_params) | dict.fromkeys(_NOTICE_FIELDS) | changes
        return self.url(own_path(self.request), **query)

    @property
    def address(self) -> str:
        """Where this page can be loaded afresh: for the answer to a form, the form's own page."""
        return self.site.own_address(self.form.get("from")) or self.here()

    def render(self, template: str, status: int = 200, /, **values: Any) -> Response:
        """A page, with the notice that `redirect` asked for and what was typed into its form."""
        notice = wording.notice(self.asked("done"), self.asked("erased"))
        values = {"visit": self, "notice": notice, "typed": self.form} | values
        return self.site.render(template, self.site.secret(self.request), status, **values)

    def redirect(self, address: str, done: str, **details: object) -> Response:
        """After a change, go to the form's `back` field or else to `address`, with a notice."""
        target = URL(self.site.own_address(self.form.get("back")) or address)
        return RedirectResponse(target.include_query_params(done=done, **details), 303)


def own_path(request: Request) -> str:
    """The path of a request, below the site's root."""
    return str(request.scope["path"]).removeprefix(request.scope["root_path"])
