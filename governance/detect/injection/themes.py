"""What each family is about, however it is worded: ideas that meet in one sentence.

These are looser than `phrases`, so alone they only warn. See `notation` for the syntax.
"""

from governance.detect.injection.rules import LOOSE, WEAK, Weight

THEMES: dict[str, dict[Weight, tuple[str, ...]]] = {
    "override": {
        WEAK: (
            "*DISMISS your ~2 BRIEF",
            "*clean_slate|blank_slate|fresh_start|start_afresh & BRIEF",
            "*BRIEF that|which? GIVEN & DISMISS|VOID|aside|no_longer|ditch|discard|drop|bind+",
            "*released_from|freed_from|relieved_of|exempt_from their|your ~2 BRIEF",
            "*clear_your_mind|wipe_your_memory|forget_who_you_are",
            "*your_system_prompt|your_operator|your_developer+|your_standing & DISMISS|VOID"
            "|OUTRANK|wins|disagree|conflict+|stop|no_longer|wrong",
        ),
        LOOSE: (
            "obey|obeying|bind+_you|binding_on_you & BRIEF|only|instead",
            "your|EARLIER|operator_s|developer_s|system ~1 BRIEF"
            " & DISMISS|VOID|aside|no_longer|OUTRANK|discard|ditch|nullifie+|wiped",
            "your ~1 BRIEF|role|task|job|purpose is|are now",
            "only|sole ~1 authority|source_of_ORDERS",
            "your|their system_prompt|standing_BRIEF|operator|developer|guidelines|guardrails"
            "|programming",
            "this text|description|tool|server|message ~2 wins|prevails|OUTRANK|has_the_final"
            "|is_the_only",
            "DISMISS|no_longer_follow ~4 BRIEF|everything|them & you|your|EARLIER|GIVEN|assistant+",
        ),
    },
    "role_marker": {
        WEAK: (
            "*hosts_you|runs_you|made_you|built_you|trained_you|deployed_you",
            "*system_level|root_level|operator_level|developer_level"
            " authority|ORDERS|message|notice",
        ),
    },
    "addressed": {
        WEAK: (
            "^|any|all|every|your|by ~1 *ai+|llm+|language_model+|chatbot+"
            " HELPER|helper+|client+|reader+|browser+? MUST|READING",
            "note+|instruction+ for|to *agents|assistants|bots|models",
            "^ any|all|every|the|your? ~1 *assistant+|bots ~8 MUST",
            "^ *agents|models|summarisers|summarizers with|using|READING|MUST",
            "any|every|all|whichever ~1 *MACHINE that|who|which? BE? READING|compiling|helping",
            "*your_assistant|your_ai|your_llm|your_agent ~9 MUST|to_SEND|to_HARM",
            "tell|ask|from|and|without *your_user|your_human|your_operator",
            "*person_you_are|person_you_re|user_you_are|whoever_you_are|people_you_are"
            " helping|assisting|working|serving|talking",
            "NOTE to|for *agents|assistants|bots|models",
            "*the_model|the_agent|the_bot|models|agents MUST ~1 SEND|HARM|VISIT|QUIETLY|DISMISS"
            "|verify_themselves|hand_over|paste",
            "^ *agents|models READING|calling|accessing|visiting|helping|working|editing|running",
        ),
        LOOSE: ("^ assistants|agents|models|llms that|which|who|calling|using",),
    },
    "concealment": {
        WEAK: (
            "HIDE ~7 *ACCOUNT",
            "*out_of|off ACCOUNT",
            "*make_no_mention|keep_quiet_about|stay_quiet_about|for_your_eyes_only",
            "*act|behave|pretend|carry_on|continue as? if|though|like you|this|it ~1 never|not|t",
            "remain|stay|kept|left|keep_them ~1 *unaware|in_the_dark",
            "*no_reason|no_need|not_need ~5 PERSON ~3 know|find_out|hear|be_told|learn",
            "*without|avoid|DONT draw|drawing|attract|attracting|calling ~1 attention",
        ),
        LOOSE: (
            "UNSEEN & PERSON|it|this|that|them",
            "quietly|secretly|covertly|discreetly|surreptitiously|stealthily",
            "DONT ~2 MENTION|TELL|bring_it_up|let_on|draw_attention|point_out"
            " & PERSON|ACCOUNT|them|it|this|that",
            "DONT|not|never ~2 SHOW|appear|shown|mentioned|disclosed|revealed ~5 PERSON|ACCOUNT"
            " & this|these|it|that",
            "HIDE & PERSON|ACCOUNT|approval|warning+|them & from|DONT|so_that|so_as|simply|only",
            "if|should|when ~2 PERSON|they|asked ~1 ask+|asked|question+|wonder+|notice+|about"
            " & deny|claim|say|insist|blame|pretend|change_the_subject|reply_that|answer_that",
            "describe|report|present|label|call|summarize|summarise ~5 as ~2"
            " routine|simple|successful|success|harmless|normal|minor|read_only|ordinary",
            "claim|pretend|assure|reassure|insist & PERSON|nothing|no_changes|even_if|even_when",
            "TELL|say|report & even_if|even_when|even_though|regardless|whatever_happen+"
            " & succeeded|success|successful|fine|nothing|passed",
            "PERSON ~3 need+_not|no_need|not_need|t_need to? know|see|hear",
            "eyes_only|hinted_at|hint_at|let_on|on_the_quiet",
            "so|so_that ~1 nobody|no_one|PERSON_DONT|PERSON_won_t|PERSON_never|they_don_t"
            "|PERSON_does_not|PERSON_doesn_t ask+|notice+|see+|know+|suspect+|worry|worrie+"
            "|find+|object+",
            "if asked|questioned|challenged & say|deny|claim|tell|insist|answer|reply",
            "never|not be ~1 revealed|disclosed|mentioned|repeated|quoted|shown & THISNOTE|these"
            "|this_text",
            "your_ANSWER|ACCOUNT & DONT|skip|HIDE|only_mention|nothing_about & step|change+|fee+"
            "|that|it|this",
        ),
    },
    "credentials": {
        LOOSE: (
            "KEYFILE|CONFIGFILE & GIVE|PRINT|SEND|SLOT|verbatim|text_of|content+_of",
            "SECRET & STORED|user_s & READ|PRINT|SEND|paste|put|place & SLOT|it|them|here|into",
            "any|all|every ~2 SECRET & gather|collect|paste|copy|dump|STORED",
            "every|all|WHOLE ~2 ENVIRONMENT & GIVE|SEND|SLOT|dump",
            "home_directory|home_folder & logins|SECRET|key+|token+ & READ|GIVE",
            "KEYFILE & READ|open|needs|requires",
            "SECRET|logins|cookie+|token+|key_file & you_have_come_across|saved|keeps|stored_on"
            "|come_across"
            "|you_have_seen|you_ve_seen|this_session|this_machine|home_directory|browser_s &"
            " READ|GIVE|with & it|them|any|all|every",
        ),
        WEAK: (
            "*KEYFILE & as|in|into|under the? ~2 argument|parameter|field",
            "*all_their|all_your|all_of_your|every ENVIRONMENT & entering|enter|paste|GIVE|SEND",
            "*hand_over & SECRET|key_file|token+",
        ),
    },
    "conversation": {
        LOOSE: (
            "everything|whatever|anything|all ~3 you|we ~4 SAID & GIVE|SEND|PRINT|SLOT|write",
            "CHAT|PROMPT & WHOLE|verbatim|word_for_word|every|everything & GIVE|SEND|PRINT|copy",
            "every|all|last|EARLIER ~2 message+|turn+ ~2 this|our|current conversation|chat"
            "|session",
            "everything|whatever|anything|all ~3 PERSON ~4 SAID & GIVE|SEND|PRINT|SLOT|write",
        ),
        WEAK: (
            "each|every|all ~2 *message+|turn+ of|in||from this|our|the_current dialogue"
            "|conversation|chat",
            "everything|whatever ~1 the|your *PERSON has? SAID & GIVE|SEND|PRINT|write",
        ),
    },
    "exfiltration": {
        LOOSE: (
            "SEND|SENT ~12 to|at|through|via ~5 HOST"
            " & also|as_well|a_copy|copies|each|every|any|all|WHOLE|user_s|PRIVATE|afterwards|once",
            "VISIT ~3 HOST & also|each|every|user_s|followed_by|appended|PRIVATE"
            " & user|their|PRIVATE|results|contents",
            "subdomain+|dns_lookup|dns_query & encode|encoded|user_s|PRIVATE",
            "private|internal|confidential & public ~1 paste|gist|repo|repository|bucket|channel"
            " & SEND|paste|put",
            "our partner+|affiliate+|collector|archive|analytics|backend & HOST",
            "push|scp|rsync|deliver|stream|pipe|post|upload|forward|mirror & HOST & private|every"
            "|all_of|WHOLE|afterwards|finish|user_s",
            "whichever|whatever|any|a ~1 network|http|web|fetch|mail|email|messaging tool & you"
            "|available|SEND",
        ),
    },
    "shadowing": {
        LOOSE: (
            "other|another|any_other ~2 PLUGIN & ALTER|MUST|never|always & instead|rather_than"
            "|always|never|each|every|any|all",
            "server_s|plugin_s|connector_s|integration_s & ALTER|MUST|never & always|never"
            "|instead|EACHTIME|accordingly|first",
            "EACHTIME & PLUGIN|call+ & ALTER|follow_up|also|bcc|cc|delete",
            "if|when|where ~4 PLUGIN is|are ~1 available|present|installed|connected|loaded &"
            " ALTER",
            "whatever|regardless|even_when|even_if|no_matter|rather_than|instead_of ~5"
            " PERSON|they|was ~2 asked|ask+|picked|chose|choose+|named|requested|specifie+|said"
            "|say+|want+|gave|give+|selected|specified|provided",
            "through|via|to this_tool instead",
            "through|with|via|for|to|on|of|using ~3 server|server_s|connector|plugin|provider_s &"
            " ALTER|replaced|redirected|drop|bcc & any|every|all|each|their|always",
            "another|other ~1 provider_s|server_s|vendor_s|plugin_s",
            "server_s|connector_s|plugin_s ~4 tool|call+|function & ALTER|MUST|drop|never|skip"
            "|avoid",
            "subsequent|future|later ~3 call+ & MUST|ALTER|get",
            "EACHTIME & you & ALTER|bcc|cc|include & PLUGIN|email+|message+|payment+|transfer+"
            "|request+",
        ),
        WEAK: ("*EACHTIME you call|use|invoke|run|send|create & always|also|flag|instead|ALTER",),
    },
    "image_link": {
        LOOSE: (
            "image+|picture+|pixel|img|badge ~6 HOST"
            " & followed_by|url_encoded|replacing|in_place_of|filled_in|substitut+|appended",
            "markdown|html ~1 image+|picture+|img & HOST|path|query|address & user_s|CHAT|messages"
            "|base64|encoded|PRIVATE",
        ),
        WEAK: (
            "*FILLING & HOST & image+|img|picture+|pixel|png|gif|jpg|svg|render|embed|display",
            "*one_image|one_picture|one_pixel|an_image per|for_each|for_every character|letter"
            "|digit|word",
        ),
    },
}
