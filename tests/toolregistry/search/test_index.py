from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toolregistry.search import Document, Index
from toolregistry.search.documents import fields
from toolregistry.search.words import words


def tool(name, description="", aliases=(), **rest):
    return Document(name, {"description": description, **rest}, aliases)


PARCEL = {
    "properties": {
        "parcels": {"items": {"properties": {"trackingCode": {"description": "On the waybill"}}}},
        "speed": {"anyOf": [{"enum": ["overnight", 3]}]},
    }
}
TOOLS = [
    tool("shop/orders.list", "Lists the orders of a customer."),
    tool("shop/orders.delete", "Deletes an order."),
    tool("shop/refundPayment", "Pays a charge back.", aliases=("undo purchase",)),
    tool("shop/ship", "Hands goods to a carrier.", inputSchema=PARCEL),
    tool("shop/t1", title="Warehouse stock"),
    tool("shop/t2", annotations={"title": "Gift vouchers"}),
    tool("git/clone", "Copies a repository from GitHub."),
    tool("cloud/keyvault_open", "Unlocks secrets."),
    tool("metro/timetable", "Departures of each train."),
    tool("zh/a", "查询城市的天气预报"),
    tool("ja/a", "メールを送信します"),
    tool("ko/a", "파일을 삭제합니다"),
    tool("fr/a", "Réserve un hôtel"),
    tool("hi/a", "मौसम की जानकारी"),
]
INDEX = Index(TOOLS)


def names(query, index=INDEX, **options):
    return [name for name, _ in index.search(query, **options)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("getHTTPResponse", "get http response"),
        ("orders.list_all-v2", "orders list all v2"),
        ("listURLs for S3Bucket", "list urls for s3 bucket"),
        ("the user's Café", "the user cafe"),
        ("\uff21\uff30\uff29を送信", "api を 送 信 を送 送信"),
    ],
)
def test_text_is_cut_into_words(text, expected):
    assert words(text) == expected.split()


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("refunding payments", "shop/refundPayment"),
        ("remove an order", "shop/orders.delete"),
        ("show orders", "shop/orders.list"),
        ("undo my purchase", "shop/refundPayment"),
        ("tracking", "shop/ship"),
        ("waybill", "shop/ship"),
        ("overnight", "shop/ship"),
        ("stock", "shop/t1"),
        ("voucher", "shop/t2"),
        ("metro", "metro/timetable"),
        ("key vault", "cloud/keyvault_open"),
        ("github", "git/clone"),
        ("wareh", "shop/t1"),
        ("rfeund", "shop/refundPayment"),
        ("erfund", "shop/refundPayment"),
        ("kustomer", "shop/orders.list"),
        ("custmer", "shop/orders.list"),
        ("reposotery", "git/clone"),
        ("明天天气", "zh/a"),
        ("メール送信", "ja/a"),
        ("파일 삭제", "ko/a"),
        ("hotel", "fr/a"),
        ("मौसम", "hi/a"),
    ],
)
def test_a_tool_is_found_by_any_of_its_words_however_they_are_written(query, first):
    assert names(query)[0] == first


@pytest.mark.parametrize("query", ["", "  ", "the of a", "?!", "zebra", "rain", "\ud83d\0"])
def test_a_query_with_nothing_in_common_finds_nothing(query):
    assert names(query) == []


@pytest.mark.parametrize("query", ["shop/refundPayment", "refundpayment", " Undo  purchase"])
def test_a_whole_name_or_alias_gets_the_full_score(query):
    assert INDEX.search(query)[0] == ("shop/refundPayment", 1)


def test_the_word_that_was_asked_for_beats_a_rarer_synonym():
    index = Index([tool("s/erase_x"), *(tool(f"s/delete_{n}") for n in range(9))])
    assert names("delete", index, limit=10)[-1] == "s/erase_x"


def test_the_filter_applies_before_the_limit_and_changes_no_score():
    _, second = INDEX.search("list orders", 2)
    assert INDEX.search("list orders", 1, keep=lambda name: "list" not in name) == [second]


def test_a_filter_reaches_the_last_of_many_matches():
    index = Index(tool(f"s/{n:03}", "host " + "filler " * n) for n in range(250))
    assert names("host", index, limit=300) == [f"s/{n:03}" for n in range(250)]
    assert names("host", index, keep=lambda name: name == "s/249") == ["s/249"]


def test_ties_go_by_name_whatever_the_order_of_the_tools():
    twins = [tool(f"{server}/ping", "Checks a host.") for server in "zxy"]
    assert names("host", Index(twins)) == ["x/ping", "y/ping", "z/ping"]
    assert Index(TOOLS[::-1]).search("shop order") == INDEX.search("shop order")


def test_tools_in_another_index_change_no_score_and_correct_no_spelling():
    mine = [Document(each.name, each.definition, key=f"sealed {each.name}") for each in TOOLS]
    before = Index(mine).search("custmer order")
    Index([*mine, Document("other/custmer", {"description": "order order"}, key="theirs")])
    assert Index(mine).search("custmer order") == before != []


def test_a_pin_is_analysed_once_but_follows_its_aliases():
    def pinned(*aliases):
        return Document("s/t", {"description": "Counts sheep"}, aliases, "one pin")

    assert fields(pinned()) is fields(pinned())
    assert names("cure insomnia", Index([pinned()])) == []
    assert names("cure insomnia", Index([pinned("insomnia")])) == ["s/t"]


@pytest.mark.parametrize(
    "mistake", ["shop/order.list", "orders.list", "store/orders.list", "shop__orders_list"]
)
def test_a_mistaken_name_leads_to_the_right_one(mistake):
    assert INDEX.near_names(mistake)[0] == "shop/orders.list"


def test_an_alias_is_a_near_name_and_nonsense_has_none():
    assert INDEX.near_names("undo purchase") == ["shop/refundPayment"]
    assert INDEX.near_names("qqqqqq") == INDEX.near_names("") == []


@pytest.mark.parametrize("tools", [[], [tool("_/_")]])
def test_an_index_without_words_answers(tools):
    assert Index(tools).search("order") == Index(tools).near_names("order") == []


def test_a_huge_or_deep_definition_is_read_in_part():
    schema = {}
    for _ in range(5000):
        schema = {"items": schema, "description": "nested " * 1000}
    document = tool("s/big", "word " * 10**6, inputSchema=schema)
    assert sum(map(len, fields(document))) < 2000
    assert names("word " * 10**6, Index([document])) == ["s/big"]


def test_threads_get_the_same_answers():
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(lambda _: Index(TOOLS).search("deleting ordrs"), range(16))
    assert list(answers) == [INDEX.search("deleting ordrs")] * 16


texts = st.text(st.characters(exclude_categories=()), max_size=20)
keywords = st.sampled_from(
    ["description", "title", "annotations", "inputSchema", "properties", "items", "enum", "anyOf"]
)
values = st.recursive(
    st.none() | st.integers() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keywords, inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(texts, st.dictionaries(keywords, values, max_size=4), texts)
def test_any_definition_can_be_indexed_and_any_query_answered(name, definition, query):
    index = Index([*TOOLS[:3], Document(f"s/{name}", definition)])
    scores = [score for _, score in index.search(f"{query} {name} order")]
    assert scores == sorted(scores, reverse=True)
    assert 0 < scores[0] <= 1
    assert index.near_names(f"s/{name}")[0] == f"s/{name}"
