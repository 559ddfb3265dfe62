"""A person with a browser that runs no scripts."""

from urllib.parse import urlsplit

import httpx
from bs4 import BeautifulSoup, Tag

from .agent import Json
from .tenant import PASSWORD


def is_required_box(field: Tag) -> bool:
    return field.get("type") == "checkbox" and field.has_attr("required")


def fields_of(form: Tag) -> dict[str, str]:
    """What a browser would send for a form in which only the required boxes have been ticked."""
    return {
        str(field["name"]): field.text.removeprefix("\n") if field.name == "textarea" else str(field.get("value", ""))
        for field in form.find_all(["input", "textarea"], attrs={"name": True})
        if field.get("type") not in ("checkbox", "radio") or field.has_attr("checked") or is_required_box(field)
    }


def page_of(proposal: Json) -> str:
    return urlsplit(proposal["review_url"]).path


class Reviewer:
    def __init__(self, url: str, email: str) -> None:
        self.http = httpx.Client(base_url=url, headers={"Origin": url}, timeout=30, trust_env=False)
        self.press("/login", "Sign in", {"email": email, "password": PASSWORD})

    def page(self, path: str) -> BeautifulSoup:
        return BeautifulSoup(self.http.get(path).raise_for_status().text, "html.parser")

    def press(self, path: str, label: str, typed: dict[str, str] | None = None) -> str:
        """Submits the form whose button starts with `label`, and returns where that leads."""
        for button in self.page(path).find_all("button"):
            if button.text.strip().startswith(label) and (form := button.find_parent("form")):
                chosen = {str(button["name"]): str(button["value"])} if button.has_attr("name") else {}
                response = self.http.post(str(form["action"]), data=fields_of(form) | chosen | (typed or {}))
                if not response.is_redirect or "late=true" in response.headers["location"]:
                    raise AssertionError(f"{label} was refused with {response.status_code}: {response.text[-1000:]}")
                return response.headers["location"]
        raise AssertionError(f"{path} has no button {label!r}")

    def approve(self, proposal: Json) -> None:
        self.press(page_of(proposal), "Approve")

    def reject(self, proposal: Json, reason: str, wants_changes: bool = False) -> None:
        self.press(page_of(proposal), "Reject", {"reason": reason, "wants_changes": str(wants_changes).lower()})

    def edit_and_approve(self, proposal: Json, **changes: str) -> None:
        typed = {f"edit[{name}]": value for name, value in changes.items()}
        self.press(self.press(f"{page_of(proposal)}/edit", "Save", typed), "Approve")
