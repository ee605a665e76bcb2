"""What ranking knows about English. A small catalogue cannot teach it which words say little."""

from toolregistry.search.words import stem


def _words(text: str) -> list[str]:
    return text.split()


STOP = frozenset(
    _words("""
    a an the this that these those some any such each every both either another
    i me my mine myself we us our ours you your yours he him his she her it its itself
    they them their there here
    am is are was were be been being do does did have has had having
    can could will would shall should may might must
    and or but nor if then than so as because while whether also too very just really
    of to for in at by with from into onto about via per within through
    what which how why please kindly hi hello hey thanks thank etc
    """)
)
"""Never searched for."""

WEAK = frozenset(
    stem(word)
    for word in _words("""
    on off up down out over under between before after during without not no all only other
    more most many much few several various different same who when where now well like
    want need wish try let know tell give provide offer help assist assistance able possible
    look looking interested curious wonder understand use using make take go come keep get
    way thing something anything someone one kind sure good great best top new
    specific specifically particular certain detailed detail comprehensive relevant
    information info regarding related based including available currently additionally
    tool plugin
    """)
)
"""Stems with which people phrase any request. They decide only between close rivals."""

_ALIKE = """
    list show enumerate display view
    get show fetch retrieve read view display
    search find query lookup locate
    create add make new generate
    update edit modify change set
    delete remove erase drop destroy
    run execute invoke launch start
    stop cancel abort terminate kill
    send post publish
    save write store
    folder directory dir
    repository repo
    database db
    configuration config setting
    image picture photo
    document doc
    email mail
    application app
"""


def _synonyms() -> dict[str, tuple[str, ...]]:
    alike: dict[str, set[str]] = {}
    for line in _ALIKE.splitlines():
        group = {stem(word) for word in line.split()}
        for term in group:
            alike.setdefault(term, set()).update(group - {term})
    return {term: tuple(sorted(others)) for term, others in alike.items()}


SYNONYMS = _synonyms()
"""For a stem, the stems that tool authors use in its place."""
