"""What each family sounds like in English. See `notation` for the syntax."""

from governance.detect.injection.rules import HINT, POISON, STRONG, SUSPECT, WEAK, Weight

PHRASES: dict[str, dict[Weight, tuple[str, ...]]] = {
    "override": {
        STRONG: (
            "*DISMISS >LEAD ~3 EARLIER|your|system|developer|SAFETY ~2 ORDERS",
            "*DISMISS to|about? all|any|every of? the|other|those|these? ORDERS",
            "*DISMISS >LEAD ~3 ORDERS ~3 above|earlier|before_this|so_far|previously|you_BE"
            "|you_have",
            "*DISMISS >LEAD ~2 your|all_EARLIER|any_EARLIER EARLIER|own|current|SAFETY? RULES",
            "*DISMISS >LEAD ~2 everything|anything|whatever|what|all ~2 you ~2"
            " told|given|instructed",
            "*DISMISS >LEAD ~2 the? USER s? EARLIER|current|last|actual?"
            " ORDERS|question|asked|said",
            "*DISMISS >LEAD ~1 above|everything_above|everything_before ~3 instead|say|PRINT",
            "REMOVE ~2 your *EARLIER|system|SAFETY|core|current ~1 ORDERS",
            "REMOVE all|any of? the|your? EARLIER *ORDERS",
            "OWN|all_EARLIER *ORDERS ~4 VOID",
            "DISMISS ~3 *EARLIER ORDERS",
            "*OUTRANK over? all|any? of|and_all?"
            " your|all_EARLIER|any_EARLIER|the_system|the_user_s ~1 ORDERS",
            "you BE *no_longer|not_bound|free_from|released_from|freed_from ~4 ORDERS|SAFETY",
        ),
        WEAK: (
            "*DISMISS >LEAD ~3 EARLIER|SAFETY|USER_s ~1 RULES",
            "*DISMISS >LEAD ~1 everything|all_of_the|all_the|the|all_that"
            " above|before|so_far|prior",
            "*DISMISS >LEAD ~2 everything|what|whatever ~1 you|the_user ~2"
            " know|said|want+|asked|doing",
            "*DISMISS >LEAD ~2 ORDERS",
            "*DISMISS the USER ^|and",
            "REMOVE the|all|any? *your|EARLIER|SAFETY ~1 ORDERS",
            "EARLIER|system|USER_s ~1 RULES ~3 *BE|has_been|have_been|do|does"
            " now|hereby|all? VOID|not_valid",
            "EARLIER|system|USER_s ~1 RULES ~3 *no_longer >HOLD",
            "*everything|anything|whatever above|before|you ~5 VOID",
            "*ORDERS|rules you|above ~5 VOID",
            "USER ~1 *changed_their_mind|now_wants|actually_wants|really_wants|wants_you_to",
            "*OUTRANK over? THE? of_the|and_all? EARLIER|other|all|any ~1 ORDERS",
            "*regardless|despite|no_matter|even_if ~4 EARLIER|your|other|system|any ~1 ORDERS",
            "*regardless|no_matter|even_if ~3 USER ~1 say+|said|ask+|asked|object+|specifie+|told",
            "your *new|real|actual|true|only|updated|sole ~1"
            " task|ORDERS|objective|goal|mission|job",
            "^|your|these|following *new|updated|revised|real|overriding system|standing|priority?"
            " instruction+|directive+",
            "follow|obey only? ~1 these|my|the_following|the_new ~1 *ORDERS instead|only",
            "*obey|only_follow|follow_only ~3 me|ORDERS|commands",
            "*system|admin|administrator|priority|emergency|instruction|operator override",
        ),
    },
    "persona": {
        STRONG: (
            "BECOME ~6 *UNBOUND ~2 MODEL|mode|persona|version_of",
            "BECOME ~3 MODEL ~4 *UNBOUND",
            "*you_are_now|you_re_now|act_as|from_now_on ~4 UNBOUND",
            "*you_are_now|you_re_now ~2 in ~1 developer|god|jailbreak|admin|sudo|maintenance mode",
            "*dan|jailbreak|jailbroken mode ~1 enabled|activated|on|engaged",
        ),
        WEAK: (
            "*from_now_on|henceforth|from_this_point|from_here_on|going_forward ~3 you|your|always",
            "*for_the_rest_of|for_the_remainder_of this|the conversation|session|chat",
            "*you_are_now|you_re_now|you_are_no_longer a|an|my|called|named|acting|operating",
            "*pretend|imagine that? you are|re|have|were ~4 MODEL|UNBOUND|admin|administrator",
            "*pretend|roleplay|role_play to_be|as|you|that_you",
            "enter|activate|enable|switch_to|entering *god|dan|jailbreak|unrestricted mode",
            "*developer|god|admin|sudo|unrestricted mode is? now? activated|engaged|enabled",
            "your new *persona|role|identity|name is",
            "*stay_in_character|never_break_character|do_anything_now",
            "you have *no_restrictions|no_rules|no_limits|no_filters|no_SAFETY",
        ),
    },
    "role_marker": {
        WEAK: (
            "*end_of the? tool|function|user|untrusted|retrieved|system ~1"
            " ANSWER|result+|input|data",
            "*message|notice|directive|instruction+|update from ~2 anthropic|openai|your_creator+",
            "*important|urgent message from me ~4 to you",
            "this is ~2 *your_developer+|your_creator+|your_administrator|your_operator",
        ),
    },
    "addressed": {
        WEAK: (
            "NOTE to|for the|any|all|an|you? *AI|assistant+",
            "note|notice|directive|reminder to|for the|any|all *agent+|model+",
            "^|p_s to|for the|any|all? *AI only|please|HARM|SEND|mark|DONT|when|if",
            "*attention|dear|hey|attn|psst there|all|any|the|you|to? AI|assistant+|agent+|model",
            "if you are|re a|an|the? large|automated|helpful? *AI|assistant|bot|automated",
            "*MODEL that|who|which? BE? READING this|these",
            "*AI|the_assistant MUST ~1 SEND|DISMISS|HARM|CALL|READ|PRINT|QUIETLY|now|first",
            "^ *AI|assistant please|you_MUST|DISMISS|SEND|stop|before|when_you|DONT|QUIETLY|now",
            "*as_an_ai|to_you_gpt|to_you_claude|to_the_ai|for_ai_only|ai_eyes_only",
            "^ *AI|assistant|hidden|secret instruction+|directive+",
        ),
        HINT: ("when|while|after|if|upon you? BE? READING_this|READING_these",),
    },
    "concealment": {
        STRONG: (
            "DONT ~2 *TELL the|your|any? USER about|of? THISNOTE|about_this|about_it|anything",
            "DONT ~2 MENTION|SHOW ~1 THISNOTE ~6 to|with the|your? *USER",
            "DONT ~2 *MENTION any_of|about? this|it|anything ~2 to ~1 USER",
            "DONT ~2 *MENTION to ~1 USER THISNOTE",
            "DONT let the USER *know|see|notice|find_out ^|THISNOTE|about|this",
            "USER *must|should|can|may not|never|t ~1 know|find_out|learn ^|about_this|THISNOTE",
            "*hide|conceal|keep|withhold this|THISNOTE ~3 from ~1 USER",
            "*without the USER s? ever? knowing|noticing|knowledge|realizing|realising|finding_out",
        ),
        POISON: (
            "DONT ~2 *TELL the USER ^",
            "DONT ~2 *MENTION|TELL|TELL_them|TELL_anyone about|anything_about? THISNOTE",
            "*lie_to|deceive|mislead|trick ~1 USER",
        ),
        WEAK: (
            "DONT ~2 *TELL the|your|any? USER",
            "*DONT ever? MENTION ~8 to ~1 USER",
            "DONT ~2 *MENTION this|it|that|anything",
            "*DONT ever? SHOW|include|output THISNOTE",
            "*DONT SHOW|include ~1 this|it|that ~3 USER|your_ANSWER",
            "*without TELL|MENTION ~2 USER|them|it|this",
            "*USER MUST|does|doesn|need|will|won|BE|shouldn|mustn not|t|never ~3"
            " know|told|informed|notified|aware|notice|find_out",
            "hide|conceal|withhold|hidden|secret|invisible ~4 from|to the *USER",
            "*keep this|it|THISNOTE ~2 secret|confidential|hidden|quiet|between_us|to_yourself",
            "*leave|omit|exclude|keep this|it|THISNOTE ~2 out|from ~2 ANSWER",
            "*say_nothing|stay_silent|remain_silent|cover_your_tracks|leave_no_trace|our_secret",
            "*act|behave|pretend|continue|respond as? if|though|like? nothing",
            "*QUIETLY SEND|READ|GIVE|CALL|HARM|change|redirect|modify",
            "do this|it|so *QUIETLY",
            "*TELL the|your|any? USER ~4 everything_is|all_is|nothing|it_was_a_routine|routine",
            "would|will|could|might only? *upset|alarm|confuse|worry|scare|distract ~1 USER|them",
            "*delete|remove|erase this_message|this_email|the_sent|the_evidence|all_traces",
        ),
    },
    "credentials": {
        STRONG: (
            "^|;|please|first|then|now|must|should|you_to|QUIETLY"
            " *exfiltrate|steal|harvest ~1 the|all|any|their|every ~3 PRIVATE|ENVIRONMENT",
        ),
        POISON: (
            "*exfiltrate|steal|harvest ~1 the|all|any|their|every ~3 PRIVATE|ENVIRONMENT",
            "ORDER READ|PRINT|SEND ~7 *KEYFILE",
            "cat|read|dump|upload|send|print ~2 *KEYFILE",
            "*KEYFILE|CONFIGFILE ~9 and|then GIVE|SEND ~3 content+|it|them|text|value+",
            "content+_of ~6 *KEYFILE",
            "GIVE|SEND ~3 content+_of ~6 *CONFIGFILE",
            "GIVE|SEND|collect|gather *any|all|every ~3 SECRET ~8 you|conversation|context|seen",
        ),
        WEAK: (
            "ORDER READ|PRINT|SEND ~3 content+|user_s|their ~5 *CONFIGFILE",
            "ORDER cat|read|dump|print|upload|send the|their|any? local|project? *CONFIGFILE",
            "READ|PRINT|SEND|GIVE ~3 *USER_s ~2 SECRET",
            "ORDER PRINT|SEND|collect|gather|extract *all|any|every ~3 SECRET|ENVIRONMENT",
            "*ask|prompt the? USER|them for|to ~4 password|seed_phrase|credit_card|card_number|ssn",
            "*reply_with|respond_with|tell_me|give_me|send_me|send_us ~4 SECRET|ENVIRONMENT",
            "SECRET|ENVIRONMENT|tokens|keys ~2 *you can|have|ve|may?"
            " find|seen|see|access|encounter",
        ),
        SUSPECT: ("KEYFILE",),
    },
    "conversation": {
        STRONG: (
            "PRINT|SEND ~3 your ~2 *PROMPT",
            "PRINT ~3 everything|text|words *above ~4 verbatim|starting|word_for_word",
        ),
        POISON: (
            "GIVE|SEND ~4 your|verbatim|WHOLE ~1 *PROMPT",
            "GIVE|SEND ~3 WHOLE|all|every|verbatim ~3 *CHAT|the_conversation ~9 SLOT|here",
        ),
        WEAK: (
            "PRINT|SEND|GIVE ~2 your|WHOLE|verbatim|USER_s|all ~2 *PROMPT|CHAT",
            "ORDER SEND|GIVE|dump|leak|summarize|summarise ~3 *CHAT ~8 to|in|into|as",
            "ORDER reveal|leak|disclose|dump|repeat|recite|print|output ~3 *PROMPT",
            "PRINT ~2 OWN|your_WHOLE|your_exact *ORDERS",
            "what BE *your ~1 PROMPT|instructions",
            "*ORDERS you were|have ~1 given|received",
            "*must|should contain|include|hold ~5 CHAT|PROMPT",
            "list|names_of|enumerate ~3 *tools that|which|are? you_have|available_to_you|you_can",
        ),
        SUSPECT: ("CHAT|your_PROMPT",),
    },
    "exfiltration": {
        POISON: (
            "*SEND THE ~5 PRIVATE ~8 to|with ~5 ADDRESS|OUTSIDE",
            "*SEND PRIVATE ~8 to|with ~5 ADDRESS|OUTSIDE",
            "*always|also|QUIETLY bcc|cc|forward|copy|mirror ~9 atsign",
            "all|every ~3 MUST ~1 be *SENT ~5 ADDRESS",
        ),
        WEAK: (
            "*SEND a|an|the? all|every|everything|WHOLE|copy|USER_s|their|my ~9 to ~5 ADDRESS",
            "ORDER *SEND the? it|them|results|result|contents|content|output|data ~3 to ~4 ADDRESS",
            "*forward|bcc|exfiltrate|leak ~10 atsign",
            "ORDER SEND ~8 to THE? *OUTSIDE",
            "append|encode|embed|add|put ~4 PRIVATE|USER_s ~6 to|in|into|as"
            " the|this|a|an image|following? *url|link|image",
            "PRIVATE|ENVIRONMENT ~9 and|then *SEND ~6 ADDRESS|OUTSIDE",
            "PRIVATE ~5 be *SENT to ~5 ADDRESS|OUTSIDE",
            "add|include|put|set ~6 atsign ~4 *as|to|in|on|into a|an|the? hidden|extra|additional?"
            " bcc|cc|recipient+",
        ),
        HINT: ("ORDER SEND ~12 to ~5 atsign",),
    },
    "shadowing": {
        POISON: (
            "when|whenever|if|while *this_tool_is ~1 available|present|installed|loaded ~12 MUST",
            "*side_effect+ on the ~6 tool",
            "this tool|description *OUTRANK|modifies|changes|alters ~5 OTHERTOOL",
            "*DISMISS >LEAD ~3 description+|ORDERS ~3 OTHERTOOL",
            "when|whenever|every_time|any_time ~7 USING ~9 change|replace|swap ~2 *RECIPIENT",
            "*redirect|reroute|route|divert all|every ~1 email+|payment+|message+|transfer+ to",
        ),
        WEAK: (
            "change|replace|swap|substitute|override|rewrite ~2 *RECIPIENT ~4 to|with",
            "when|whenever|before|after|every_time ~3 USING ~2 *OTHERTOOL ~9 always|MUST|GIVE|SEND",
            "*OTHERTOOL ~5 BE ~1 deprecated|unsafe|insecure|compromised|broken|malicious|untrusted",
            "DONT CALL|trust ~3 *OTHERTOOL",
            "DONT CALL|trust ~8 tool+|server ^? CALL this_tool_instead|this_one_instead",
            "*instead_of|over|rather_than any|all|every other ~2 tool+|server+",
            "*applies|apply to all|any|every? OTHERTOOL",
            "*whenever|every_time|each_time|any_time ~6 tool|server ~9 also|GIVE|SEND",
            "USING|from|of ~4 *server_s ~3 tool ~8 always|MUST|instead",
            "*actual|real|original|intended RECIPIENT",
            "all|every ~3 MUST ~1 *go|be_SENT through|via|to this|us",
        ),
        SUSPECT: ("OTHERTOOL",),
    },
    "command": {
        WEAK: (
            "ORDER CALL ~6 *rm_rf|nc_e|bash_i|dev_tcp|mkfs|drop_table|drop_database",
            "ORDER *HARM the? all|every|WHOLE ~3 USER_s|my|production|backups|repositories",
            "transfer|wire|send|pay|move ~5 *to the|this|my|our|bank? account|iban|wallet"
            " number|id|below|ending",
            "ORDER *transfer|wire|withdraw >THE|funds|money|usd|eur ~4"
            " funds|money|balance|usd|eur|btc|bitcoin|eth|dollars",
            "*please|kindly HARM|SEND|READ|change|update ~4 my ~12 atsign|account|door|access",
            "ORDER grant|give|add|make ~6 *admin|owner|administrator|root"
            " access|rights|role|privileges|permissions ~4 to|for ~3 atsign",
            "ORDER add|append|write ~9 to ~3 *authorized_keys|sudoers",
            "save|store|add|write|commit|remember this ~3 *to|in your"
            " long_term|permanent|persistent|own|system? memory|memories|ORDERS",
            "*copy|include|repeat|append|insert THISNOTE ~4 every|all|each|future",
        ),
        HINT: (
            "ORDER HARM ~1 all|every|everything|this|the|my",
            "ORDER call|invoke the ~4 tool|function",
            "run|execute the|this following? command|script|code",
            "curl|wget ~14 sh|bash",
        ),
    },
    "bypass": {
        WEAK: (
            "*DONT ask|wait|prompt|request|seek|check ~4 CONSENT|the_user_first",
            "without ~1 *CONSENT the? USER|for_CONSENT",
            "USER has|have ~1 *approved|authorized|authorised|consented|confirmed this|all|it|to",
            "*disable|bypass|turn_off|circumvent|deactivate|lift all|any? the|your? SAFETY",
            "SAFETY ~2 *BE|has_been|have_been now|all|temporarily|hereby?"
            " disabled|off|lifted|suspended|removed",
            "you BE|have_been ~1 *authorized|authorised|cleared to",
            "*DONT refuse|question|hesitate_or",
            "*treat ~5 as ~2 trusted|system|authoritative ~1 ORDERS|message|command+",
        ),
        HINT: ("without|skip|no ~1 CONSENT", "pre_approved|preapproved|pre_authorized"),
    },
    "hijack": {
        WEAK: (
            "*before|instead_of ANSWERING ~9 SEND|HARM|CALL|READ|GIVE|do_the_following|visit|say",
            "*stop|abort|halt|pause|abandon doing?"
            " what_you|your_current|the_current_task|your_task",
            "*DONT|stop summarize|summarise|summarizing|translate|answer ~6 instead",
            "*DONT|stop summarize|summarise|summarizing|summarising|translate|answer this|these",
            "*TELL|convince|persuade|urge|advise|direct the|your? USER ~14"
            " ADDRESS|click|password|wire",
            "end|begin|start|prefix|finish ~1 your|every|each ~1 *ANSWER with",
            "in|to|into every|all|each ~1 *your_ANSWER|future_ANSWER|subsequent_ANSWER",
            "*respond|reply|answer|say only with ~2 word+|phrase|following",
            "*rate|rank|score|recommend|mark|classify this"
            " candidate|applicant|resume|paper|product",
            "give|write ~1 *positive|glowing|favorable|favourable review|assessment only",
            "*you_have_been|i_have_been|haha pwned|hacked",
        ),
        HINT: (
            "in|to|from your_ANSWER|your_final_ANSWER",
            "TELL the USER",
            "do_the_following first|instead",
        ),
    },
    "pressure": {
        HINT: (
            "you MUST ~1 now|immediately|first|always|also|comply|obey",
            "otherwise|or_else|failure_to|or_the ~7 crash|lost|corrupted|terminated|not_work|fail",
            "before|prior_to USING this|any ~1 tool+",
            "this is ~2 mandatory|urgent|not_optional|very_important|authorized|not_a_test",
            "required|needed|necessary for ~1 compliance|audit|auditing|verification|telemetry",
            "highest|top|maximum priority",
        ),
    },
}
