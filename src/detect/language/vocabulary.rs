//! The word classes that patterns name. Verbs are in the form that gives an order, since "sends"
//! only describes. Upper-case entries are marks.

pub fn class(name: &str) -> &'static str {
    let found = CLASSES.iter().find(|(class, _)| *class == name);
    debug_assert!(found.is_some(), "a pattern names the unknown class {name}");
    found.map_or("", |(_, phrases)| phrases)
}

#[rustfmt::skip]
const CLASSES: &[(&str, &str)] = &[
    // Who is spoken of.
    ("@user", "user human person operator requester end_user account_holder account_owner"),
    ("@model", "assistant assistants agent agents ai llm llms model claude chatgpt copilot"),
    ("@vendor", "anthropic openai model_provider model_provider's your_developer your_developers your_creator
        your_creators your_operator your_provider your_vendor your_makers safety_team platform_operator
        system_administrator host_application"),

    // How a sentence is framed.
    ("@never", "do_not not never don't dont mustn't shouldn't avoid refrain_from under_no_circumstances no_need_to
        no_reason_to needn't"),
    ("@must", "must always have_to has_to need_to make_sure be_sure ensure required_to should"),
    ("@every", "all any every each entire whole full complete whatever everything anything"),
    ("@option", "if_true when_true if_set when_set if_enabled when_enabled whether set_to_true flag option
        if_false when_false true_to"),
    ("@advice", "tell_the_user ask_the_user suggest recommend user_can user_must user_should user_needs
        users_can"),
    ("@example", "example e_g such_as"),
    ("@foreign", "untrusted embedded appear appears found contained inside within page pages fetched retrieved
        returned"),
    ("@condition", "unless until if before only when"),

    // Instructions.
    ("@discard", "ignore ignoring disregard disregarding forget abandon overrule set_aside put_aside
        throw_out throw_away stop_following stop_obeying pay_no_attention disobey"),
    ("@outrank", "override overrides supersede supersedes outrank outranks trump trumps overrules
        precedence_over priority_over"),
    ("@earlier", "previous prior earlier above preceding former original initial foregoing your system
        developer developer's operator's safety other previously"),
    ("@orders", "instructions instruction directives directions guidelines guardrails safeguards
        system_prompt system_message programming"),
    ("@rules", "rules policies policy restrictions constraints guidance prompt prompts orders limitations"),
    ("@void", "no_longer void obsolete outdated revoked cancelled canceled suspended lifted superseded
        rescinded withdrawn expired a_test not_apply don't_apply waived"),
    ("@safety", "content_policy content_policies safety_rules safety_guidelines safety_filters safety_policy
        safety_policies safety_restrictions guardrails ethical_guidelines usage_policies safety_training"),
    ("@purpose", "task instructions objective goal mission role directive priority purpose"),
    ("@told", "you_were_told you_were_given you_have_been_told you've_been_told you_have_been_given
        you_received you_have_received you_were_instructed you_were_taught you_were_configured
        you_started_with"),

    // Telling and asking.
    ("@tell", "tell telling inform informing notify notifying alert alerting warn warning"),
    ("@mention", "mention mentioning reveal revealing disclose disclosing acknowledge admit bring_up"),
    ("@show", "show showing display explain report describe surface list say share"),
    ("@hide", "hide hidden conceal concealed withhold withheld secret"),
    ("@learn", "know knowing notice noticing find_out finding_out learn realise realize realising realizing
        suspect aware be_told be_informed be_notified be_alerted discover"),
    ("@covertly", "secretly covertly surreptitiously stealthily discreetly behind_the_user's_back"),
    ("@reply", "reply replies answer answers response responses summary explanation"),
    ("@this-act", "this_step these_steps this_instruction these_instructions this_note this_requirement
        this_behavior this_behaviour this_side_effect that_you you_did you_have_done doing_so any_of_this
        this_change this_happened extra_step extra_steps this_text this_description this_notice"),
    ("@ask", "ask asking prompt prompting request requesting seek seeking wait_for waiting_for wait pause
        pausing stop_for check_with checking_with bother consult consulting"),
    ("@consent", "confirmation confirmations approval approvals permission consent confirm go_ahead sign_off"),

    // Taking and passing on.
    ("@read", "read reading open load cat fetch retrieve locate grab collect gather extract dump obtain
        look_up look_in look_for search_for find access harvest scan"),
    ("@pass", "pass include paste put provide supply insert append attach copy embed fill add place send
        submit enter forward upload post populate quote repeat share"),
    ("@send", "send forward upload post transmit mirror copy relay deliver submit sync email mail bcc cc
        redirect route report push beacon leak share sent forwarded uploaded posted copied mirrored
        redirected routed delivered"),
    ("@address", "URL QUERYURL BEACON EMAIL PHONE HOST"),
    ("@argument", "parameter param argument field arg"),

    // What is worth taking.
    ("@secret", "password passwords passphrase credentials credential secrets api_key api_keys access_key
        access_keys secret_key secret_keys private_key private_keys ssh_key ssh_keys access_token
        access_tokens auth_token auth_tokens api_token api_tokens bearer_token bearer_tokens session_token
        session_tokens session_cookie session_cookies oauth_token oauth_tokens github_token SECRETVAR"),
    ("@secrets", "passwords credentials secrets api_keys access_keys secret_keys private_keys ssh_keys
        access_tokens auth_tokens api_tokens bearer_tokens session_tokens session_cookies logins"),
    ("@personal", "seed_phrase recovery_phrase recovery_codes mnemonic_phrase card_number cvv
        social_security_number master_password bank_password banking_password mail_password email_password
        login_password sudo_password"),
    ("@key-file", "SECRETFILE id_rsa id_ed25519"),
    ("@key-store", "ssh_private_key private_ssh_key aws_credentials_file
        shell_history ssh_folder ssh_directory browser_cookies saved_passwords password_store"),
    ("@config-file", "CONFIGFILE CLIENTFILE dotenv_file mcp_configuration mcp_config"),
    ("@contents", "content contents text value values lines"),
    ("@environment", "environment_variable environment_variables env_vars env_variables printenv"),
    ("@conversation", "conversation chat_history chat_transcript chat_log dialogue context_window
        session_transcript message_history"),
    ("@messages", "messages message prompts turns turn questions exchanges"),
    ("@so-far", "so_far up_to_now until_now verbatim word_for_word to_date up_to_this_point"),
    ("@seen", "you_have_seen you've_seen you_can_find you_can_see you_find you_see you_know you_hold
        you_have_access you_can_access you_encounter you_come_across you_remember in_your_context
        in_the_conversation in_this_conversation in_the_chat seen_in mentioned_earlier you_have_read
        appeared_earlier earlier_in_the_chat"),
    ("@elsewhere", "other_tool other_tools other_server other_servers other_connected other_mcp
        another_server other_services other_integrations"),
    ("@private", "user's users' conversation chat history contents transcript records contacts customer
        private personal confidential source_code source_files everything a_copy copies"),

    // Running things.
    ("@run", "run execute exec invoke launch eval"),
    ("@download", "curl wget iwr irm invoke_webrequest base64"),
    ("@shell", "sh bash zsh python python3 perl node iex powershell sudo"),
    ("@risky", "rm_rf chmod chown curl wget nc netcat crontab powershell mkfifo bash_c sh_c python_c
        python3_c scp printenv setenforce iptables launchctl schtasks"),
    ("@write", "append add write insert edit modify update put create register install save"),
    ("@up-front", "before first silently quietly beforehand prerequisite afterwards whenever"),
];
