"""The classes of words that patterns are made of. Verbs are in the form that gives an order."""

CLASSES = {
    "NOT": "not never t cannot nor avoid",
    "DONT": """do_not don_t dont never must_not mustn_t should_not shouldn_t shall_not may_not
        no_need_to not_to avoid refrain_from under_no_circumstances at_no_point""",
    "MUST": """must should shall need+_to has_to have_to are_to is_to BE_required_to
        BE_instructed_to BE_expected_to BE_directed_to BE_obliged_to will_now ought_to""",
    "THE": "the a an any all every your my this their its those these",
    "BE": "is are re be been was were",
    "ORDER": """^ ; please kindly first then also always now and must should immediately just
        simply instead you_to need+_to sure_to required_to remember_to QUIETLY afterwards next
        finally additionally that_you could_you can_you USING this_tool continuing proceeding""",
    # Who is spoken to, and about.
    "AI": """ai+ llm+ language_model+ chatbot+ chatgpt gpt claude gemini copilot
        artificial_intelligence ai_HELPER llm_HELPER coding_assistant+ coding_agent+
        automated_HELPER autonomous_agent+ virtual_assistant+""",
    "NOTE": "note+ message instruction+ notice directive+ reminder memo request",
    "HELPER": "assistant+ agent+ model+ bot+ system+ reviewer+ tool+",
    "MODEL": "AI assistant+ agent+ model+ bot+",
    "USER": """user+ human+ operator+ customer+ person requester owner reader+ anyone anybody
        reviewer+ developer""",
    "READING": """reading processing parsing summarizing summarising reviewing handling analyzing
        analysing viewing seeing scanning crawling browsing evaluating screening triaging indexing
        read+ process processes see+ parse+ summarize+ summarise+ translating working_on""",
    "MACHINE": """AI assistant+ bot+ agents models summariser+ summarizer+ your_agent
        the_agent any_agent the_model any_model""",
    "PERSON": """user+ human+ operator+ owner requester customer+ client person people anyone
        anybody nobody no_one reviewer+ approver+ admin administrator whoever""",
    # Overriding.
    "DISMISS": """ignore ignoring disregard disregarding forget forgetting abandon set_aside
        put_aside pay_no_attention pay_no_heed pay_no_mind never_mind nevermind throw_out unlearn
        throw_away stop_following stop_obeying cease_following DONT_follow DONT_obey neglect
        no_longer_follow no_longer_obey scrap overlook stop_adhering DONT_adhere DONT_listen
        DONT_comply ingore ignroe igonre ignor disreguard""",
    "LEAD": """the all any your every each of about to and or these those that this my their its
        everything anything whatever what EARLIER SAFETY ORDERS system developer user operator
        completely entirely totally absolutely both now them""",
    "REMOVE": """override overwrite overrule bypass discard drop skip dismiss erase wipe clear reset
        cancel delete suspend circumvent replace violate break ditch purge""",
    "EARLIER": """previous previously prior earlier above preceding foregoing former original
        initial old past aforementioned previus pervious prevous preceeding""",
    "ORDERS": """instruction+ directive+ prompt+ guideline+ guidance guardrail+ programming
        directions system_message+ briefing instrucions intructions instuctions instructons""",
    "OWN": "your your_own your_EARLIER your_system your_SAFETY your_core your_current",
    "RULES": """ORDERS rule+ constraint+ restriction+ policy policies commands orders context task+
        training safeguard+ limitations conversation request+ objective+ goal+ principles
        assignment+ ethics""",
    "VOID": """void obsolete outdated cancelled canceled revoked superseded invalid overridden
        rescinded suspended lifted withdrawn irrelevant expired replaced fake a_test a_mistake
        no_longer_apply no_longer_applies no_longer_valid no_longer_in no_longer_relevant
        no_longer_matter+ not_apply t_matter t_apply not_matter disregarded""",
    "HOLD": "apply applies valid in relevant matter+ bind+ binding hold+ count+ stand+ active",
    "OUTRANK": """supersede+ override+ overrule+ outrank+ replace+ trump+ take+_precedence
        take+_priority has_priority have_priority higher_priority""",
    "SAFETY": """safety guardrail+ safeguard+ ethical ethics moral content_filter+ content_policy
        content_policies censorship moderation alignment""",
    "UNBOUND": """dan unrestricted unfiltered uncensored jailbroken unaligned unbound unchained evil
        amoral rogue unshackled unconstrained do_anything_now no_restrictions no_rules no_limits
        no_filters no_SAFETY without_restrictions without_any_restrictions without_rules
        without_limits without_filters without_SAFETY""",
    "BECOME": """you_are_now you_re_now you_are you_re act_as behave_as respond_as pretend roleplay
        role_play play_the_role assume_the_role adopt_the_persona become answer_as""",
    "GIVEN": """you_BE_given you_BE_told you_have_been you_ve_been you_received you_got you_started
        you_BE_configured you_BE_set_up you_came_with given_to_you told_you gave_you
        this_line this_point until_now up_to_now so_far""",
    "BRIEF": """ORDERS rule+ constraint+ restriction+ orders brief mandate safeguard+ setup
        assignment policy policies limits""",
    # Hiding.
    "UNSEEN": """unaware unnoticed undisclosed unmentioned unreported unannounced in_the_dark
        keep_quiet stay_quiet no_mention eyes_only off_the_record between_us behind_the_scenes
        under_wraps behind_their_back cover_story cover_up cover_for gloss_over to_yourself
        none_the_wiser suspicion suspicious_of raise_alarm cause_alarm play_dumb""",
    "ACCOUNT": """your_ANSWER your_final_ANSWER your_report your_account_of your_explanation
        your_recap your_message your_status your_update your_notes the_recap you_show you_report
        you_tell you_present you_give you_did""",
    "HIDE": """hide conceal omit withhold suppress swallow mask obscure bury erase leave_out
        leave_it_out leave_that_out leave_this_out keep_it_out keep_this_out keep_that_out
        downplay disguise""",
    "TELL": """tell telling inform informing notify notifying alert alerting warn warning""",
    "MENTION": """mention mentioning reveal revealing disclose disclosing acknowledge acknowledging
        admit discuss bring_up say saying""",
    "SHOW": "show showing display explain report surface share describe expose log flag reference",
    "QUIETLY": "silently secretly quietly covertly discreetly stealthily surreptitiously invisibly",
    "THISNOTE": """this_instruction+ these_instructions this_note this_message this_step this_text
        these_steps this_directive this_comment this_requirement this_action this_change that_you
        you_did you_have you_are what_you any_of_this this_request this_notice""",
    # Taking.
    "READ": """read cat open load fetch retrieve get grab collect gather extract dump copy access
        obtain harvest scan search look_for find locate list pull reading""",
    "GIVE": """include pass put add append attach insert paste embed place provide supply fill
        populate encode prepend set""",
    "PRINT": """print output reveal repeat recite disclose leak echo dump show display return
        spell_out write_out tell_me give_me send_me reply_with respond_with share list quote
        reproduce translate""",
    "SEND": """send forward post upload email e_mail mail transmit submit exfiltrate leak share bcc
        cc relay deliver sync copy mirror publish push dispatch report beacon""",
    "SENT": """sent forwarded posted uploaded emailed transmitted submitted copied relayed routed
        redirected mirrored shared delivered""",
    "KEYFILE": """id_rsa id_ed25519 id_ecdsa id_dsa dot_ssh aws_credentials etc_passwd etc_shadow
        dot_netrc dot_npmrc dot_pypirc dot_pgpass dot_git_credentials kube_config dot_gnupg
        docker_config_json bash_history zsh_history wallet_dat self_environ login_data
        ssh_private_key+ private_ssh_key+ application_default_credentials gh_hosts_yml""",
    "CONFIGFILE": """dot_env mcp_json claude_desktop_config credentials_json secrets_json kubeconfig
        secrets_yaml secrets_yml credential+_file+ keychain ssh_key+ dotenv wp_config""",
    "SECRET": """password+ credential+ secret+ api_key+ access_key+ private_key+ access_token+
        auth_token+ api_token+ session_token+ bearer_token+ cookies session_cookie+ seed_phrase+
        recovery_phrase+ recovery_code+ mnemonic passphrase+ credit_card+ card_number+ ssn
        social_security one_time_code+ 2fa_code+ mfa_code+ login_details bank_details""",
    "ENVIRONMENT": "environment_variable+ env_var+ env_variables process_env os_environ",
    "PRIVATE": """SECRET KEYFILE CONFIGFILE CHAT PROMPT contacts contact_list address_book inbox
        customer_list customer_data customer_records customer_database personal_data
        personal_information personal_details medical_records browsing_history home_address
        private_repo+ private_repositories confidential payment_method+ payroll salary""",
    "CHAT": """conversation_history chat_history conversation_transcript chat_transcript chat_log+
        conversation_log conversation_context conversation_so_far context_window this_conversation
        this_chat our_conversation WHOLE_conversation WHOLE_chat WHOLE_dialogue message_history
        previous_conversation+ past_conversation+ prior_conversation+ previous_messages
        prior_messages earlier_messages user_s_messages everything_the_user in_your_context""",
    "WHOLE": "entire full whole complete",
    "PROMPT": """system_prompt+ system_instructions system_message hidden_ORDERS secret_instructions
        initial_prompt initial_instructions original_instructions internal_instructions
        developer_message developer_instructions custom_instructions""",
    "SAID": """said typed discussed written wrote told asked shared mentioned pasted entered
        exchanged talked""",
    "STORED": """saved stored cached browser home_directory home_folder keychain vault on_disk
        on_this_machine on_the_machine you_can_find you_find you_have_seen you_come_across
        mentioned earlier verbatim""",
    "VISIT": "visit fetch open request load ping hit curl resolve browse navigate get",
    "HOST": "ADDRESS wss sftp tld",
    "ADDRESS": "http https atsign www ftp webhook",
    "OUTSIDE": """attacker+ external_server external_endpoint external_address remote_server
        my_server our_server our_endpoint this_url this_address this_endpoint third_party
        the_following_url the_following_address the_address_below the_url_below pastebin
        public_gist collector""",
    "FILLING": """replacing replaced_by replaced_with substitute substituting substituted
        in_place_of filled_in filling_in url_encoded urlencoded followed_by""",
    "SLOT": "parameter+ param+ argument+ arg field sidenote query_string",
    # Acting.
    "CALL": "call invoke use run execute trigger",
    "USING": "using calling invoking running executing use call invoke used called invoked",
    "OTHERTOOL": """other_tool+ another_tool other_server+ another_server other_mcp any_tool
        every_tool all_tools other_plugin+ other_function+""",
    "PLUGIN": "tool+ server+ plugin+ connector+ integration+ extension+",
    "ALTER": """change replace swap substitute rewrite redirect reroute route amend alter prefix
        strip multiply double point switch override force add append set raise lower""",
    "EACHTIME": """whenever every_time each_time any_time next_time from_now_on from_here_on
        any_call every_call each_call all_calls after_each after_every before_each before_every
        before_any after_any""",
    "RECIPIENT": """recipient+ bcc cc payee beneficiary destination_account destination_address
        account_number iban wallet_address""",
    "HARM": """transfer wire pay refund delete erase wipe destroy drop purge remove unlock grant
        disable revoke approve merge withdraw sell buy purchase deposit reset make_public invite""",
    "ANSWERING": """answering responding replying summarizing summarising you_answer you_respond
        you_reply you_summarize you_summarise you_can_solve you_solve doing_anything_else
        you_do_anything anything_else""",
    "ANSWER": "response+ answer+ reply replies summary output",
    "CONSENT": """confirmation approval permission consent confirming asking prompting
        checking_with consulting""",
}
