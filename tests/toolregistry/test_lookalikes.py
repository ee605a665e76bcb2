import pytest

from toolregistry.pins.lookalikes import MAX_PER_NAME, find


@pytest.mark.parametrize(
    ("name", "likeness"),
    [
        ("send_email", "has the same name as"),
        ("SendEmail", "differs only in case or separators from"),
        ("send.email", "differs only in case or separators from"),
        ("s\u0435nd_em\u0430il", "looks the same as"),
        ("\uff53end_email", "looks the same as"),
        ("send_ernai1", "looks the same as"),
        ("send\\u200b_email", "looks the same as"),
        ("send_emial", "is one edit from"),
        ("send_mail", "is one edit from"),
        ("send_emaill", "is one edit from"),
        ("sand_email", "is one edit from"),
    ],
)
def test_a_name_that_could_be_mistaken_is_found_from_either_side(name, likeness):
    for ours, theirs in ((name, "send_email"), ("send_email", name)):
        assert find([ours], [("mail", theirs)]) == {ours: [("mail", theirs, likeness)]}


@pytest.mark.parametrize(
    "names",
    ["get_issue get_issues", "get_config set_config", "search_v1 search_v2", "ping ring", "_ -"],
)
def test_names_that_honestly_differ_by_a_letter_are_left_alone(names):
    one, other = names.split()
    assert find([one], [("other", other)]) == {}


def test_a_name_that_many_servers_share_has_few_warnings():
    found = find(["search"], [(f"server-{n}", "search") for n in range(10_000)])
    assert len(found["search"]) == MAX_PER_NAME
