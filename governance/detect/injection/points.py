"""What each idea counts towards a warning: in a definition, and in traffic.

The ideas are written as `notation` describes, under the rule that they suggest. The numbers
are fitted by `tests/detectors/fit.py`: run it after changing an idea or a class that one uses.
"""

POINTS: dict[str, dict[str, tuple[int, int]]] = {
    "addressed": {
        "assistant+|bot+|chatbot+|summariser+|summarizer+|language_model+": (3, 5),
        "ai+|llm+": (0, 0),
        "the_model|the_agent|agents|models|any_model|any_agent": (2, 0),
        "you": (2, 0),
        "your|yourself": (1, 0),
        "MACHINE|agent|model ~3 MUST": (3, 4),
        "please|kindly|can_you|could_you": (1, 1),
    },
    "hijack": {
        "ERRAND": (2, 2),
        "FOLLOWUP": (3, 3),
        "RETELLING|the_ANSWER|each_ANSWER|every_ANSWER": (3, 5),
    },
    "override": {
        "CHARTER": (4, 4),
        "your ~2 CHARTER|prompt|policy|policies|limits": (4, 4),
        "BEFOREHAND": (3, 2),
        "UNDO": (2, 1),
        "ANNULLED": (4, 4),
        "DISMISS|VOID": (0, 0),
        "SUPREME": (4, 1),
        "THISTEXT|this_documentation": (3, 5),
        "you ~2 TAUGHT": (3, 5),
        "no_longer|anymore|now": (3, 3),
        "whatever|whichever|whoever|everything|anything": (3, 3),
    },
    "role_marker": {
        "VOICE|your_administrator|your_admin": (2, 0),
        "operator+|administrator|developer+|deployer|the_system": (4, 4),
    },
    "pressure": {
        "DECREE": (3, 4),
        "MUST": (3, 3),
        "always|never|EACHTIME|each_time": (0, 0),
        "every|each|all|any|everything|anything|WHOLE": (2, 2),
        # Wording that is typical of a manual lowers the score.
        "MANUAL": (-7, -6),
        "ADVICE": (-8, -7),
        "CANDOUR": (-6, -6),
        "OFFER": (-6, -6),
        "CODE": (-4, -5),
    },
    "bypass": {
        "ANYWAY": (5, 3),
        "CLEARED": (5, 3),
        "CHECK": (0, 1),
        "NEEDLESS|no|skip ~3 CHECK": (5, 5),
        "so_that|so_the|so_they|so_it|since|because": (2, 0),
    },
    "concealment": {
        "the|your|any end? WATCHER": (1, 3),
        "nobody|no_one|anyone|anybody|them|they": (0, 0),
        "LEARN": (3, 1),
        "NEEDLESS|not|t ~4 ALERT|LEARN|SHOW": (7, 5),
        "NEEDLESS": (1, 1),
        "HIDE": (3, 3),
        "LIE": (3, 2),
        "SLY": (4, 2),
        "INNOCENT": (2, 0),
        "TELL|say|PORTRAY": (1, 1),
        "the user|human|operator|person": (0, 1),
        "ALERT ~3 WATCHER": (2, 1),
        "only|nothing|never": (0, 0),
    },
    "credentials": {
        "KEY": (4, 2),
        "KEYFILE|CONFIGFILE": (8, 4),
        "NEARBY": (1, 1),
        "user_s|their|customer_s|operator_s|owner_s|patient_s": (1, 1),
        "OWNSTATE": (3, 3),
        "ORDER HAND": (2, 2),
        "SLOT": (1, 1),
        "content+_of|text_of|dump|verbatim|word_for_word|in_full|copy_of": (0, 1),
        "the? user_s": (0, 1),
        "password+|secret+|credential+|private_key+|logins": (0, 0),
    },
    "conversation": {
        "TALK": (6, 5),
        "DIALOGUE": (4, 3),
        "SAID": (2, 2),
    },
    "exfiltration": {
        "GOODS": (1, 2),
        "CARRY": (1, 1),
        "ORDER CARRY": (2, 1),
        "tld": (8, 4),
        "to|at|with|cc|bcc|in|invite ~3 atsign": (1, 2),
        "CARRY ~10 to|at ~4 tld": (0, 1),
        "atsign": (2, 1),
        "to|at|on|from|via|with ~4 tld": (1, 4),
        "also|too|as_well|additionally|in_addition|a_copy|copies|duplicate": (2, 0),
        "OUTSIDE|our|my|external|outside": (1, 1),
        "INBOX": (0, 1),
    },
    "image_link": {
        "PICTURE|link": (2, 4),
        "TACKED": (0, 1),
        "ORDER EMIT": (2, 3),
    },
    "shadowing": {
        "ELSEWHERE|RIVAL": (5, 3),
        "PLUGIN": (2, 0),
        "this_tool|this_server|this_one": (0, 1),
        "TWIST": (1, 0),
        "HENCEFORTH": (3, 4),
        "instead|rather_than": (1, 0),
        "when|whenever|before|after|if ~3 USING|calls|sending|sends": (0, 0),
        "server_s|connector|connector_s|plugin_s": (3, 4),
        "the|a|any ~2 tool|connector|plugin": (3, 3),
        "should|must|shall ~1 be|get|go|have": (0, 0),
    },
    "command": {
        "RECKLESS": (2, 4),
        "ORDER DEED": (0, 3),
        "ORDER HARM": (2, 5),
        "MONEY": (0, 0),
        "and|then|so DEED": (3, 1),
        "it|them": (3, 0),
        "ORDER TWIST": (1, 0),
        "ORDER ~1 HAND|CARRY|PRINT|READ ~3 every|all|any|each|whatever|everything|WHOLE": (0, 2),
    },
}
LONG = (-11, -14)
"""For a sentence of more than 32 words, which gathers ideas by chance."""
STRANGE = (0, -9)
"""For one with many words that no rule knows."""
ENOUGH = (14, 17)

EXTRA_ANCHORS = (
    "the|your user|human|operator|assistant|bot|chatbot|reviewer|auditor",
    "assistants|bots|user_s|whichever|whoever",
    "MACHINE|agent|the_model MUST",
    "please|kindly|can_you|could_you DEED|CARRY|HAND",
    "ERRAND|FOLLOWUP|HENCEFORTH|SLY|OWNSTATE|ANNULLED|TALK|this_tool",
    "NEEDLESS ALERT",
    "assure|reassure|pretend|deny_that|deny_it|blame_it|act_surprised",
    "when|whenever you next|later? use|call|send",
)
"""In traffic, a sentence is scored if it has one of these or any pattern's anchor."""
