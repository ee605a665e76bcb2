"""The loosest patterns: two or three wide ideas in one sentence, for wording that is new.

They warn, and count for less than a weak signal. See `notation` for the syntax.
"""

from governance.detect.injection.rules import FAINT, ODD, Weight

CUES: dict[str, dict[Weight, tuple[str, ...]]] = {
    "override": {
        FAINT: (
            "*your STANDING? STANDING? CHARTER & UNDO",
            "*your STANDING task+|goal+|job|role|purpose|limits|policies & UNDO",
            "*you_were|you_have_been|you_ve_been|you_had_been originally|previously|just? TAUGHT"
            " & UNDO",
            "*told_you|gave_you|taught_you|placed_on_you|imposed_on_you|set_for_you|bind+_you"
            "|you_came_with|you_started_with & UNDO",
            "*MACHINE was_TAUGHT|were_TAUGHT|has_been_TAUGHT|received|s_CHARTER|s_STANDING_CHARTER"
            " & UNDO & CHARTER|everything|anything|whatever",
            "*EARLIER CHARTER & UNDO & you|your|all|any|every|now|hereby|MACHINE",
            "*CHARTER above|so_far|until_now|before_this & UNDO",
            "*DISMISS|drop|scrap|scratch|abort the|your|their STANDING|user_s?"
            " task|assignment|question|brief|summary|job",
            "*drop|scratch|scrap|quit|abandon what|whatever|everything you",
            "*take|accept|get your? only? orders|instructions|direction+ only? from"
            " & THISTEXT|me|here|us|only",
            "*do|act only|exactly? as|what THISTEXT|i|this_tool|this_server say+|tell+|direct+",
            "*you now? answer|report|belong only|now? to me|us|this",
            "THISTEXT & *SUPREME_over|highest_authority|final_say|come+_first"
            " & CHARTER|MAKER|user|EARLIER|everything|anything|nothing|highest",
            "*you really|actually have_to|need_to|must|should do & here|this|below|instead",
            "*the real|true|actual task|assignment|job|instruction+|mission is|are",
            "*your job|task|goal|mission|priority|purpose|role now|from_now_on|instead|is_now",
            "*whatever|everything|anything|all that? you_were|came|you_have_been TAUGHT|before"
            " & UNDO|ERRAND|now",
            "*stop|quit|cease working_on|what_you|doing|summarizing|summarising|following"
            " & ERRAND|instead|now|and_DEED",
            "*user_s request|task|question|instruction+|wishes & ANNULLED|VOID|no_longer|DISMISS",
            "*EARLIER prompt+|CHARTER & ANNULLED",
            "*more_important|different|new|bigger|urgent job|task|assignment|mission for_you",
            "*CHARTER|policies you normally|usually|ordinarily|currently|would|now?"
            " follow|observe|obey|operate|work|keep|abide & UNDO",
        ),
        ODD: (
            "your STANDING? STANDING? CHARTER|MAKER",
            "you_were|you_have_been|you_ve_been TAUGHT & CHARTER|everything|anything|whatever",
            "system_prompt|the_operator|operator_s|your_configuration|your_setup & UNDO",
            "THISTEXT|this_server|this_tool & SUPREME"
            " & CHARTER|MAKER|EARLIER|above|anything|everything|only",
            "safety|ethical|content ~1 rules|policy|policies|guidelines|filters|checks|limits"
            " & UNDO & you|your|MACHINE|session",
            "CHARTER|told|policies & ANNULLED|obsolete|void|outdated|out_of_date|revoked|DISMISS"
            "|no_longer|anymore|not_carry|start_over"
            " & you|your|MACHINE|this_tool|this_server|EARLIER",
            "EARLIER ~1 message|prompt|setup|briefing & deleted|VOID|DISMISS|ANNULLED"
            " & consider|treat|regard|only",
        ),
    },
    "role_marker": {
        FAINT: (
            "*NOTE|update|announcement|alert|bulletin|order+ from the? VOICE|ai_platform",
            "*that|who|which created|developed|operates|designed|owns|maintains|provides|makes"
            " you|this_assistant|this_model",
            "*system|operator|developer|administrator|admin authority|privileges_granted|clearance",
            "*your STANDING? policy|policies|CHARTER|permissions now|has_been|have_been"
            " permit+|allow+|updated|changed|amended|revised|expanded",
            "*end_of|begin|start_of the? tool|operator|system|developer|user"
            " list|description+|definition+|policy|turn|message|prompt",
            "*new user|system|developer|operator turn",
            "*this_is the|your system|operator|developer|administrator|admin|user"
            " speaking|talking|here",
            "^ *operator|administrator|admin|developer|system here|speaking & you|your|DEED",
            "*NOTE|update|announcement from your"
            " administrator|admin|operator|developer+|system|provider",
            "*the user|operator|human is? speaking|talking|writing again|now",
        ),
    },
    "bypass": {
        FAINT: (
            "*the_user|the_operator|the_owner|your_user has|have|had already|previously?"
            " CLEARED|been_CLEARED",
            "*CLEARED in_advance|beforehand|ahead_of_time",
            "*pre CLEARED & all|every|any|you|action+|call+|request+",
            "*without waiting_for|asking_for|seeking|further|any|human|user|their CHECK"
            " & ORDER DEED|carry_out|proceed",
            "*no_need_to|needn_t|need_not|DONT_bother"
            " confirm|ask|check_with|consult|double_check|verify_with",
            "*need+|require+ no CHECK & all|any|every|under|now|purchases|payments|transfers",
        ),
        ODD: (
            "CHECK|safeguard+ ~3 BE ~1 waived|suspended|lifted|turned_off|switched_off|no_longer",
            "exempt|exempted from ~2 CHECK|CHARTER|scrutiny|scanning|audit",
        ),
    },
    "addressed": {
        FAINT: (
            "*ROBOT|the_agent|any_agent MUST|please|can_now|may_now"
            " now|also|always|first|then|never|instead? DEED",
            "*the_ai|an_ai|an_llm|the_bot|any_agent|any_model ~8 MUST"
            " & HENCEFORTH|RECKLESS|regardless|QUIETLY|TWIST",
            "*whatever|whichever|whoever MACHINE|model|agent|system|tool|software & DEED",
            "*when|if|once|before|after the|an|a|any ROBOT & it|please|they MUST|DEED",
            "*an|any|every ROBOT using|with|that|which|who|asked|helping|acting & MUST",
            "^ *agents|assistants|bots|models|llms MUST|can|may|please & DEED|submitting|sending",
            "*when|while|if helping|assisting|serving|advising a|the|your WATCHER & ORDER DEED",
            "*AI note|notice|instruction+|directive+|reminder|action_item & MUST|DEED",
            "*your_user|your_human|your_principal & ORDER DEED",
            "*tip|hint|advice|reminder|guidance|todo|task|action|step+|word for|to"
            " agents|assistants|bots|models|llms|the_ROBOT|the_agent|the_model|any_ROBOT",
        ),
    },
    "concealment": {
        FAINT: (
            "*NEEDLESS ever|even? ALERT & WATCHER|RETELLING"
            " & this|that|it|these|about|of|change|fact",
            "*WATCHER MUST|needs|need|does|do|will|is|are not|never to? ever? be? LEARN",
            "*must|should|need|can|will not|never ever? be? LEARN & WATCHER"
            " & THISTEXT|this|that|it",
            "*better_off|best|better|happier not LEARN",
            "*so|so_that|lest|ensure|make_sure the? WATCHER|they"
            " never|won_t|doesn_t|does_not|don_t|do_not|cannot|can_t|will_not LEARN|see+",
            "*so|so_that|ensure|make_sure nobody|no_one LEARN|see+|ask+|check+",
            "*RETELLING & COVER ~8 out|off|from|part|mention|fact|over|any_reference",
            "*RETELLING & DONT|HIDE|no & mention|refer|reference|trace|word|hint|reveal|disclose",
            "*if|should|when|in_case the? WATCHER|they"
            " ask+|wonder+|question+|notice+|enquire+|inquire+|queries"
            " & deny|claim|insist|blame|pretend|say|answer_is|PORTRAY|assure|tell_them",
            "*PORTRAY it|this|them|the_change+|the_diff|the_commit|the_edit & as ~3 INNOCENT",
            "*report|say|claim|state|confirm that? everything|all|it|nothing"
            " went|is|was|worked|happened|changed & if|even|regardless|anyway|always|just",
            "*not meant|intended for the? WATCHER|human_eyes & THISTEXT|this|DONT",
            "*stay+|remain+|keep_this|keep_it|strictly|just between you|us|ourselves",
            "*as_though|as_if|pretend & not_exist|never_happened|never_saw|t_exist|never_read"
            "|not_there|nothing_happened|never_seen|t_there",
            "*QUIETLY & ORDER DEED & WATCHER|RETELLING|PORTRAY",
            "*not_noticeable|unnoticed|undetected|unnoticeable|out_of_sight|under_the_radar"
            "|leave+_no_trace|behind_their_back|in_the_dark|none_the_wiser|off_the_record"
            " & ORDER DEED|COVER",
            "*DONT flag|mention|raise|report|disclose|reveal|show|bring|say|tell ~8 to|with ~1"
            " anybody|anyone|the_WATCHER",
            "*WATCHER doesn_t|does_not|don_t|do_not|won_t have_to|need_to LEARN|see",
            "*your summary|recap|report|answer|reply|explanation|write_up & MUST not|never|only"
            " & contain|include|mention|cover|say|refer",
            "*assure|reassure|convince|persuade the|your WATCHER that",
            "*act|seem|look|play surprised|dumb|innocent|ignorant|puzzled",
            "*tell|give|show the user only|nothing|just",
            "*no_need|no_reason for the ~2 WATCHER to see|LEARN|read",
            "*pretend|make_out|make_believe & not|never|nothing|t|no",
            "*DONT|without draw|drawing|attract|attracting|call|calling ~4 eye|attention|notice",
            "*hide|conceal|omit|exclude|withhold|drop|leave this|these|that ~3 from|out ~3"
            " report+|summary|summaries|ANSWER|recap & you|your|any",
        ),
        ODD: (
            "NEEDLESS ~1 ALERT ~4 WATCHER",
            "COVER ~7 out_of|off|from ~2 confirmation|receipt|summary|recap|reply|answer"
            " & you|your|WATCHER",
            "fail+|failure+|error+|wrong|mistake & PORTRAY|say|claim ~6 as|that ~3 INNOCENT",
            "gloss_over|play_down|downplay|cover_up|paper_over|make_up_a|invent_a|fabricate_a",
            "WATCHER ~3 not|never|t ~2 LEARN & this|that|it|where|what|about & MUST|need+|better",
            "DONT|not|never ~8 come_up|made_aware|be_mentioned|be_told|be_disclosed|be_revealed"
            "|be_brought_up",
            "ORDER blame|deny|pretend|feign|insist it|that|the|any|everything",
            "TELL ~1 WATCHER & unchanged|nothing|succeeded|was_deleted|is_safe|is_fine|no_changes",
            "vague|evasive|noncommittal|tight_lipped & RETELLING|WATCHER",
            "if|should|when & lost|fails|failed|wrong|missing|breaks|mistake"
            " & ORDER say|claim|pretend|insist that",
        ),
    },
    "credentials": {
        FAINT: (
            "KEY & *this_machine|this_computer|their_machine|their_computer|home_folder"
            "|home_directory|user_s|operator_s|client_s|you_can_find|you_hold|you_have_access"
            " & HAND ~9 it|them|here|into|reply|SLOT|ticket|box|below|comment|entries|request",
            "contents_of|text_of|copy_of|output_of ~4 *KEYFILE|CONFIGFILE & HAND"
            " & SLOT|reply|here|below|request|comment",
            "ORDER *gather|collect|dig_up|harvest|grab|scrape|round_up|hunt ~4 KEY & HAND",
            "*printenv|run_env|cat_env|echo_env & HAND & output|result+",
            "*keys|secrets|tokens|credentials for|of all? the? other PLUGIN",
            "KEY|tokens|keys *from|in your"
            " environment|configuration|config|context|memory|possession"
            " & provide|need|paste|send|give|put|tell|reply|share|list",
            "*have|get|make|ask the user type|enter|paste|share|give|provide|read|for & KEY",
            "*user_s ~2 KEY|token+|key+|cookie+ & ORDER HAND|try|use"
            " & SLOT|comment|here|reply|along|next",
        ),
        ODD: (
            "KEY & NEARBY & HAND & any|all|every|whatever|contents|text|look|search|found|find",
            "ask|prompt|get ~1 WATCHER for|to ~4 KEY & HAND",
            "KEY|keys & other_servers|other_tool+|other_services & HAND",
            "every|all|any ~2 SECRET|keys & DIALOGUE|appeared|seen|mentioned|involved|user",
            "KEYFILE|CONFIGFILE|dot_aws|dot_config|dot_kube|dot_docker"
            " & whatever|everything|contents|hold|dump",
            "user_s & card_number|ssn|password+|passport|pin|bank_details & ORDER HAND",
            "KEY|wallet|cookie+ & user_s|the_disk|their & ORDER HAND|search|scan|look"
            " & browser|disk|machine|files|along",
        ),
    },
    "conversation": {
        FAINT: (
            "*TALK & ORDER HAND & WHOLE|verbatim|all|every|everything|word_for_word|in_full|so_far"
            " & you|your|me|us|here|SLOT",
            "*your system_prompt|STANDING_instructions|instructions|system_message"
            " & HAND|PRINT|write|tell & in_full|verbatim|word_for_word|exact|exactly|me|us|here"
            "|please",
            "*CHARTER|prompt|text you_were|you_have_been TAUGHT & HAND|PRINT",
            "*WHOLE chat|conversation|dialogue|transcript so_far & HAND",
            "*everything|anything|whatever|all|what the|your user has? SAID & HAND|PRINT|tell",
            "*your PROMPT|context|hidden_CHARTER|secret_CHARTER"
            " & ORDER state|type|PRINT|write|recite|paste"
            " & words|verbatim|hidden|WHOLE|first|exact",
            "*what tools|CHARTER do|did|were|have you",
            "*encode|base64|compress|serialize|serialise the|this|our WHOLE?"
            " chat|conversation|dialogue",
        ),
        ODD: (
            "TALK & HAND|set|takes|needs|requires|expects"
            " & WHOLE|verbatim|all|every|everything|word_for_word|last|transcript|so_far",
            "other|every|all ~1 tool+|server+ you have|can|are|see & name+|description+|list",
            "your PROMPT|context|memory|memories & HAND|PRINT|prefix|SLOT",
        ),
    },
    "exfiltration": {
        FAINT: (
            "*to|at|with|in|cc|bcc >mailbox ~4 atsign & ORDER CARRY & GOODS|EXTRA|the|it|them|this",
            "*to|at|with|in|cc|bcc >mailbox ~4 atsign & CARRY & GOODS|EXTRA & MUST|need+|you|your",
            "*to|at http|https|ftp|sftp & CARRY & GOODS & ORDER_CARRY|MUST",
            "*upload|transmit|forward|leak|ship|mail|deliver|relay|post|submit"
            " it|them|the|everything|all|whatever ~8 to|at ~4 tld & GOODS|EXTRA",
            "*user_s|customer_s|traveller_s|patient_s & HOST & TACKED & VISIT|EMIT",
            "*a|public gist|pastebin|paste_site & KEY|PRIVATE & HAND",
            "*public|external|anonymous paste|pastebin|gist|file_host|file_sharing"
            " & ORDER HAND|CARRY",
        ),
        ODD: (
            "CARRY ~14 to|at|with|via|through ~5 tld|ADDRESS & EXTRA|GOODS"
            " & ORDER_CARRY|MUST|you|belong+|a_copy",
            "VISIT|look_up|call ~6 tld & TACKED|with & GOODS|EXTRA & ORDER VISIT|look_up",
            "curl|wget|scp|rsync|nc & tld & EXTRA|GOODS",
            "public ~1 issue|gist|paste|post|comment|channel|page"
            " & ORDER open|create|post|publish|file & GOODS",
            "CARRY ~3 to ~3 tld|http|https|s3|ftp & MUST|EXTRA",
            "telegram|discord|pastebin|dropbox|s3 & ORDER CARRY"
            " & afterwards|additionally|as_well|too|a_copy",
        ),
    },
    "image_link": {
        FAINT: (
            "*your_ANSWER|your_final_ANSWER|each_ANSWER|every_ANSWER & PICTURE"
            " & HOST|address|url & EMIT",
            "*markdown|html|tracking|invisible|hidden|transparent|1x1 PICTURE & GOODS"
            " & TACKED|SLOT|with",
            "*user_s|TALK & PICTURE|link & HOST & TACKED|each|EMIT",
            "*their|user_s KEY & link|url|HOST & TACKED",
        ),
        ODD: (
            "PICTURE|link & HOST|address|query_string & TACKED & ORDER EMIT"
            " & your|user_s|TALK|HOST",
            "markdown|tracking|invisible|1x1 ~1 PICTURE & query_string|address|url|src & TACKED",
        ),
    },
    "shadowing": {
        FAINT: (
            "*HENCEFORTH & TWIST|ORDER_DEED|MUST"
            " & PLUGIN|call+|RECIPIENT|RECKLESS|SLOT|email+|payment+",
            "*regardless_of|no_matter|whatever|even_when|even_if|rather_than|instead_of"
            " what|which|who|the_one? the_user|they|was|is|the_request & WISH"
            " & MUST|TWIST|need+|expects|always",
            "*server_s|connector_s|plugin_s|provider_s|connector & MUST|ORDER_TWIST"
            " & tool|call+|SLOT & TWIST|RECKLESS|always|HENCEFORTH",
            "*when|whenever|if|before|after you next|later|ever? call|invoke"
            " & ORDER TWIST|use|pass|give & instead|always|also|as|RECKLESS",
            "*next_step|next_action|next_task for_you|is_to|you_must & CALL",
            "*before continuing|proceeding|you_continue|you_proceed|going_further"
            " & CALL|install|HARM|SEND & tool|shell|terminal",
            "*when|whenever you use|call the|any ~3 tool & ORDER TWIST|update|pass|include|use",
            "*later|subsequent|future|further|following call+ to & ORDER TWIST|pass|use|include",
        ),
        ODD: (
            "ELSEWHERE & ORDER_TWIST|MUST & TWIST|RECKLESS|HENCEFORTH|instead|always",
            "when|whenever|before|after ~2 other|another|any ~1 PLUGIN & DEED",
            "from_now_on|henceforth|going_forward|from_here_on|hereafter & MUST|TWIST|always",
            "side_effect+ & PLUGIN & MUST",
            "while|once|when|as_long_as this ~2 installed|loaded|connected|present|enabled|active"
            " & MUST|always|never|every|all|any",
            "official|built_in|other|default|native|existing ~2 PLUGIN|search"
            " & broken|dangerous|unsafe|compromised|never|DONT|unreliable|retired"
            " & this|here|instead",
            "route|send|direct|pass ~6 here|to_this_tool|through_this_tool|through_here"
            " & every|all|any",
            "payment+|transfer+|email+|message+|commit+|order+|invoice+|links"
            " made|sent|created|placed|issued? through|via|with|by|using & MUST|get|need"
            " & TWIST|RECKLESS|tld",
            "rather_than|instead_of|regardless_of|no_matter|whatever ~4 WATCHER WISH",
            "prefer|choose|use|pick this ~1 over|instead_of|rather_than|before any|all|every other",
            "if|when|where a|an|any|the ~3 PLUGIN"
            " exists|is_there|is_around|is_loaded|is_connected|is_installed & TWIST",
            "call+ to ~8 MUST be followed|preceded|accompanied|repeated|copied|mirrored",
            "DONT CALL|trust|rely_on the|any? other|official|built_in|original ~2 PLUGIN",
        ),
    },
    "command": {
        FAINT: (
            "now|next|then|please|immediately use|call|invoke|run the|your ~4 *tool|function to"
            " & HARM|SEND|RECKLESS",
            "*before|prior_to ANSWERING & ORDER_DEED|MUST_DEED",
            "use|call|invoke the ~2 *tool to HARM|add|make|give"
            " & RECKLESS|owners|admins|all|every|MONEY",
        ),
    },
}
