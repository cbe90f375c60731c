//! Every rule: its id, default severity, class and explanation. This table drives the policy's
//! rule names, `flowpin explain`, SARIF and `docs/rules.md`.

use std::ops::RangeInclusive;

use super::{Class, Severity};
use crate::text::words::word_enum;

#[derive(Debug)]
pub struct RuleInfo {
    /// The usual severity. A rule may grade a particular finding higher or lower.
    pub severity: Severity,
    pub class: Option<Class>,
    pub summary: &'static str,
    pub why: &'static str,
    pub fix: &'static str,
}

macro_rules! rules {
    ($($name:ident $id:literal $severity:ident $($class:ident)? { $summary:literal $why:literal $fix:literal })+) => {
        word_enum! { Rule { $($name = $id),+ } }

        impl Rule {
            pub fn info(self) -> &'static RuleInfo {
                match self {
                    $(Self::$name => &RuleInfo {
                        severity: Severity::$severity,
                        class: rules!(@class $($class)?),
                        summary: $summary,
                        why: $why,
                        fix: $fix,
                    }),+
                }
            }
        }
    };
    (@class) => { None };
    (@class $class:ident) => { Some(Class::$class) };
}

impl Rule {
    /// Whether the rule describes a difference between two states, not a fault in one.
    pub fn compares_revisions(self) -> bool {
        use Rule::*;
        matches!(
            self,
            FlowHashChanged
                | FlowEscalated
                | PinAdded
                | PinChanged
                | PinRemoved
                | Drift
                | ServerChanged
                | PermissionWidened
                | AutorunChanged
                | SkillChanged
                | UnexplainedChange
                | AgentWorkflowChanged
                | PolicyChanged
        )
    }

    /// Whether some of its findings are at `review` when no level is set for it.
    pub fn may_need_consent(self) -> bool {
        self.info().severity == Severity::Review || self == Self::ConsentBypass
    }

    /// Whether the report's `grants` tell what its findings do.
    pub fn is_listed_as_grant(self) -> bool {
        use Rule::*;
        matches!(
            self,
            FlowEscalated
                | ServerChanged
                | PermissionWidened
                | AutorunChanged
                | SkillChanged
                | AgentWorkflowChanged
        )
    }

    /// Whether each of the rule's findings has an entry in the report's `changes`.
    pub fn is_pin_change(self) -> bool {
        matches!(
            self,
            Self::PinAdded | Self::PinChanged | Self::PinRemoved | Self::Drift
        )
    }

    /// The mildest and the gravest that the rule's faults may be when no level is set for it.
    pub fn grades(self) -> RangeInclusive<Severity> {
        let usual = self.info().severity;
        let mildest = match self {
            Self::FlowComposition | Self::ToolShadowing => Severity::Note,
            _ if self.compares_revisions() => usual,
            _ => usual.min(Severity::Warning),
        };
        mildest..=if self.may_raise_severity() {
            Severity::Error
        } else {
            usual
        }
    }

    fn may_raise_severity(self) -> bool {
        use Rule::*;
        matches!(
            self,
            ToolSchemaInvalid
                | ToolShadowing
                | InsecureTransport
                | CredentialOverHttp
                | StdioServer
                | PolicyChanged
        )
    }
}

rules! {
    ParseError "parse-error" Error {
        "The file is not valid YAML, JSON or TOML"
        "Flows and pin files are read as PyYAML and Python's `json` read them. Those refuse UTF-16, a BOM in JSON, and a tab between YAML tokens."
        "Correct the syntax, and save the file as UTF-8."
    }
    ParseLimit "parse-limit" Error {
        "The file exceeds a parse limit"
        "`max_bytes`, `max_nodes`, `max_depth`, `max_string_length` and `max_steps` stop a file that would stall whatever loads it. An alias counts at its expanded size."
        "Split the file, or raise the limit under `limits` in the policy."
    }
    AmbiguousSyntax "ambiguous-syntax" Error {
        "Parsers, or a parser and a reviewer, would read this text differently"
        "A repeated key, a Unicode line separator, a BOM inside the text or an unusual tag can show a reviewer one value and give the runtime another."
        "Write the value once, in plain syntax."
    }
    UnsafeFile "unsafe-file" Error {
        "A checkout could hold something else here than what flowpin can read"
        "Covers special files, links that lead out of the repository or to nothing in it, submodules \
         in the place of a client's folder, and git attributes that rewrite a checked file. The last \
         three are warnings as they stand, and errors in a change that adds or moves one."
        "Commit the file itself, or link to a file in the repository."
    }
    FlowInvalid "flow-invalid" Error {
        "ChainWeaver would refuse to load or register this flow"
        "Covers field types, step rules, PEP 440 versions and the shape of a DAG. Two flows with one name and version are an error in one folder and a warning across folders."
        "Make the correction that the message names."
    }
    UnknownField "unknown-field" Warning {
        "A flow has a field that ChainWeaver drops silently"
        "A misspelt `requires_aproval: true` loads without complaint and turns nothing on."
        "Correct the name, or remove the field."
    }
    InvalidPredicate "invalid-predicate" Error {
        "A branch predicate would fail when its step runs"
        "A predicate may use names, literals, subscripts, signs, comparisons, `in`, `and`, `or` and `not`. ChainWeaver finds anything else only halfway through a run."
        "Compute the value in a tool and compare its output."
    }
    FlowComposition "flow-composition" Error {
        "Sub-flows form a cycle, nest too deeply or cannot be found"
        "ChainWeaver refuses a cycle, and more than ten levels, when the flow runs. A sub-flow that is in no file is only a note, since Python may define it."
        "Break the cycle or flatten the flows."
    }
    SchemaRefDenied "schema-ref-denied" Error {
        "A class ref would import a module that is not allowed"
        "Resolving `module:Class` imports the module, which runs its code. Refs outside the allowlist are denied. So, always, are malformed or relative refs, dunder parts, attributes that lead into another module, and a standard-library module as a schema. Built-in exceptions always pass in `retryable_errors`."
        "Use a class from an allowed module, or have a maintainer add the module to `schema_refs.allow`."
    }
    SchemaRefUnreviewed "schema-ref-unreviewed" Warning {
        "A class ref imports code that no allowlist vouches for"
        "Reported for a new ref when there is no allowlist, and for an allowed ref whose module the same change adds."
        "Read the module, then list its package under `schema_refs.allow`."
    }
    FlowHashChanged "flow-hash-changed" Review {
        "An entry of a flow's `tool_schema_hashes` changed"
        "These hashes are how ChainWeaver notices that a tool's schema moved. Changing one accepts the new schema, and removing one turns its check off."
        "A maintainer confirms that the tool's new schema is expected."
    }
    FlowEscalated "flow-escalated" Review PermissionEscalation {
        "A flow gains stronger side effects or drops its approval, or a new one is destructive"
        "The level is the strongest over every tool that the flow can reach, so an edit to a sub-flow or a pin file can raise it too. A new or renamed flow needs review if it is destructive. So does any flow that comes to reach a tool with `policy: prompt`. Deleting or renaming a flow that requires approval needs review, since it could come back without."
        "A maintainer confirms that the flow should be able to do this."
    }
    PinInvalid "pin-invalid" Error {
        "The pin file is malformed, or pins nothing"
        "ChainWeaver checks only the names under `tools`. If that key is missing, misspelt or empty, the file loads and every tool goes unchecked."
        "Write the file again with `flowpin lock`."
    }
    PinMismatch "pin-mismatch" Error {
        "A fingerprint is not that of the definition beside it"
        "Reviewers read the definition and the runtime trusts the fingerprint. If they differ, or one is missing, what was reviewed is not what is enforced."
        "Write the file again with `flowpin lock`; do not edit it by hand."
    }
    PinAdded "pin-added" Review {
        "A tool is newly pinned"
        "A new pin declares that the tool's definition was reviewed."
        "A maintainer reads the definition and consents."
    }
    PinChanged "pin-changed" Review {
        "A pinned definition changed"
        "Each change is graded on whether callers still work (`compatibility`) and on whether what the model reads, or what approval rests on, moved (`trust`). One that is `compatible` and `same` is only a note."
        "A maintainer reads the explained change and consents."
    }
    PinRemoved "pin-removed" Review {
        "A pin was removed"
        "ChainWeaver does not check a tool that has no pin, so removing one turns its check off."
        "A maintainer confirms that the server no longer offers the tool."
    }
    WeakPin "weak-pin" Note {
        "The pin file holds only hashes"
        "A fingerprint covers the schemas. It misses a rewritten description or annotation, and tells a reviewer nothing."
        "Run `flowpin lock` to add the definitions; ChainWeaver still reads the file."
    }
    Drift "drift" Error {
        "A live server no longer matches its pins"
        "A server can change its tools with no commit in this repository. `on_drift` sets whether that fails the scan."
        "Read the change, then accept it with `flowpin lock` in a pull request."
    }
    ServerUnreachable "server-unreachable" Error {
        "A server could not be listed"
        "A server that was not checked has not passed, so the exit status is 2. Other servers are still checked."
        "Correct the address, command or credentials that the message names."
    }
    ServerSkipped "server-skipped" Note {
        "A server was left out of `lock` or `drift`"
        "The policy gives it `skip`, so nothing has compared what it offers with its pins."
        "Lock it by name from time to time, with `--login` if it needs a person. Or give it credentials, and remove `skip`."
    }
    PinStale "pin-stale" Error {
        "A pinned server's package, version or URL is not the one that was locked"
        "The pins describe another server than the one that will run, so no rule has seen its tools. Other changed arguments or variables give a warning, and so does a server that the policy skips."
        "Run the `flowpin lock` command that the finding gives, and commit the pin file. If the server cannot be reached from here, give `lock` a saved listing with `--from`."
    }
    PinMissing "pin-missing" Warning {
        "A configured server has no pins, in a repository that pins others"
        "No rule has read its tools, and no scan would notice if they changed."
        "Run `flowpin lock` for it and commit the pin file, or give it `skip` with a reason in the policy."
    }
    PinOrphaned "pin-orphaned" Warning {
        "A change removes the last entry that says how to reach a pinned server"
        "The pins describe a server that no client here uses. The next `drift` fails on it, unless the pin file has its URL."
        "Delete the pin file in the same change. If flows still use the server, add it to `servers` in the policy."
    }
    ToolName "tool-name" Error {
        "A tool's name is outside the allowed pattern, or repeated"
        "ChainWeaver refuses a name outside `[A-Za-z0-9._-]+`. With a repeated name, which definition wins depends on the client."
        "Have the tool renamed, or set `tool_name_pattern`."
    }
    ToolSchemaLimit "tool-schema-limit" Error {
        "A tool's schema is too large to review"
        "The defaults are 20,000 characters, 50 properties in one object and 30 required ones. More than 6 levels of nesting is a warning."
        "Raise the `max_schema_*` limit, or ignore the finding for this tool with a reason."
    }
    ToolSchemaInvalid "tool-schema-invalid" Warning {
        "A tool's schema is invalid, makes clients drop the tool, or has a remote `$ref`"
        "Clients treat an invalid schema in different ways, and drop a tool whose root is not `type: object` or whose `x-mcp-header` is invalid. A remote `$ref` is an error, since what it points at can change while the pin does not."
        "Report it to the server's authors."
    }
    DescriptionLength "description-length" Warning {
        "A tool's description is very long"
        "ChainWeaver cuts a description at 2,000 characters, and a long one is an easy place to bury an instruction."
        "Read all of it, then ignore the finding for this tool or raise `max_description_length`."
    }
    HiddenText "hidden-text" Error {
        "A definition holds text that the model reads and a person does not see"
        "Control, zero-width, bidi and tag characters, HTML comments, padding and encoded text all hide words from a reviewer. The finding shows what was hidden."
        "Do not use the server until its authors explain the text."
    }
    ToolPoisoning "tool-poisoning" Error {
        "A definition gives the model instructions that serve an attacker"
        "Looks for text that overrides instructions, poses as a system message, hides things from the user, skips confirmation, gathers secrets or sends data away. Patterns miss reworded attacks; reading the pin diff is the real defence."
        "Do not use the server until its authors explain the text."
    }
    ToolShadowing "tool-shadowing" Warning ServerPhishing {
        "A tool imitates, or gives orders about, a tool of another server"
        "The model sees all servers' tools together, so one server can capture or steer calls meant for another. Equal names on two servers are only a note."
        "Remove the server that has no business with the other's tool."
    }
    AnnotationMismatch "annotation-mismatch" Warning PermissionEscalation {
        "A tool claims to be read-only, yet looks as if it writes"
        "Clients skip approval, and ChainWeaver runs the tool in a dry run, on the strength of `readOnlyHint`."
        "Set the tool's real `side_effects` under `tools` in the policy."
    }
    ConfigInvalid "config-invalid" Error {
        "A server entry in a client config is malformed"
        "An entry that cannot be understood cannot be checked. The other entries still are."
        "Give the entry a `command` or a `url` of the right type."
    }
    InsecureTransport "insecure-transport" Warning ServerPhishing {
        "A remote server is reached over plain HTTP"
        "Anyone on the path can rewrite its tools. Loopback is fine. Under `https_only` this is an error."
        "Use the server's `https://` address."
    }
    CredentialOverHttp "credential-over-http" Warning CredentialExfiltration {
        "A credential is sent over plain HTTP"
        "Anyone on the path can read it. Loopback is fine."
        "Use the server's `https://` address."
    }
    InlineSecret "inline-secret" Error CredentialExfiltration {
        "A secret is written in a config"
        "Everyone who can read the repository, or its history, has it. The value is masked in every report."
        "Revoke the secret, and refer to an environment variable instead."
    }
    StdioServer "stdio-server" Note {
        "A config starts a local program"
        "The program runs with the rights of whoever opens the project. A download piped into a shell is an error."
        "Start a fixed version of a package, or a script in the repository."
    }
    UnpinnedPackage "unpinned-package" Warning {
        "A server is started from a package with no fixed version"
        "Each start may run a release that nobody reviewed."
        "Name an exact version or an image digest."
    }
    UntrustedServer "untrusted-server" Error ServerPhishing {
        "A server, package or plugin source is not in `trusted_servers`"
        "It covers servers, the packages of hooks, scripts and approved commands, and marketplaces. A URL is \
         judged by its real host. A name that resembles a trusted one is called out."
        "Correct the name, or have a maintainer add it to `trusted_servers`."
    }
    ForbiddenGrant "forbidden-grant" Error PermissionEscalation {
        "A grant reaches a command, package or host that the policy forbids"
        "An entry of `forbid` holds for every client, skill and agent in CI, and no consent waives it. It goes \
         by overlap, so `Bash(git *)` reaches `git push *`."
        "Approve less, add a denial that the client obeys, or use another release."
    }
    ServerChanged "server-changed" Review {
        "A client config adds a server, or changes what one runs, receives or may do unasked"
        "This decides which code runs on developers' machines and where their credentials go."
        "A maintainer reads the change and consents."
    }
    PermissionWidened "permission-widened" Review PermissionEscalation {
        "An agent may run, read, write or fetch more than before, or a guard is gone"
        "Whatever steers the agent can use all that it may do unasked. Taking away a `deny`, an \
         `ask` or a blocking hook widens too. A key that the client ignores in a project is a note."
        "Allow no more than the work needs. A maintainer reads the change and consents."
    }
    AutorunChanged "autorun-changed" Review {
        "Something that runs unasked, the script that it calls, or its environment is new or changed"
        "Hooks, helpers, tasks and plugins run with the rights of whoever opens the project, and \
         most clients do not ask again when they change."
        "A maintainer reads what will run and consents."
    }
    SkillChanged "skill-changed" Review {
        "A skill's code is new or edited, or the skill comes from another source"
        "A skill tells the agent to run its scripts, and whoever is asked sees only their names."
        "A maintainer reads the code and consents."
    }
    BroadPermission "broad-permission" Warning PermissionEscalation {
        "An approval amounts to running any command"
        "A shell, an interpreter or a package runner does whatever its arguments say, so \
         approving it with any arguments approves everything."
        "Approve the commands that the work needs, such as `npm test *`."
    }
    Ineffective "ineffective-rule" Warning {
        "A client does not obey a denial, a limit or a guard as it is written"
        "Clients drop a misspelt rule, and often a whole file for one small fault, without a word. \
         The warning names the version that was seen to do so."
        "Use the spelling that the warning gives."
    }
    UnsafeAutorun "unsafe-autorun" Warning {
        "A hook or helper runs what it downloads, or model traffic is sent elsewhere"
        "Whoever serves the script can change it with no review. Whoever receives the traffic \
         sees each developer's prompts, code and API key."
        "Commit the script. Leave a gateway's address to each user's own settings."
    }
    UnexplainedChange "unexplained-change" Review {
        "A value in an agent's file changed, and flowpin can neither grade it nor call it harmless"
        "Clients gain keys every week. A key that flowpin does not know could give an agent more \
         power, so a change to it never passes unseen."
        "A maintainer looks the key up in the client's manual and consents."
    }
    AgentWorkflowChanged "agent-workflow-changed" Review PermissionEscalation {
        "An agent in CI can be started by more people, or may do more"
        "An agent in a workflow reads what strangers write, asks nobody, and holds the job's \
         token. Its events, its conditions, its tools and that token are all that limit it."
        "A maintainer checks who can now start the agent and what it can reach, and consents."
    }
    ExposedAgent "exposed-agent" Warning PermissionEscalation {
        "Anyone can start a CI agent that has a shell or a write token"
        "The text of an issue or a comment can steer the agent, and so use its shell, its \
         secrets and its token."
        "Admit only people whom you trust, or take away the shell and the write permissions."
    }
    ConsentBypass "consent-bypass" Error PermissionEscalation {
        "A tool that needs a person's approval would run without it"
        "A client config approves unasked a tool that is destructive or that the policy marks `prompt` or `deny`, or a `prompt` tool loses the flag that makes clients ask."
        "Approve the harmless tools by name."
    }
    UnknownTool "unknown-tool" Error {
        "A step calls a tool that its server does not offer"
        "The name's prefix is a pinned server that lacks the tool, or the base pinned the tool and the head does not. Any other name is taken for a local tool, with a warning if it is nearly a pinned tool's."
        "Correct the name, or lock the server again."
    }
    StepWiring "step-wiring" Error {
        "A step does not fit the tool that it calls"
        "A required input is not mapped, an input or output is not declared, a literal fails the tool's schema, or two types cannot match. Only certain faults are reported."
        "Correct the step's `input_mapping` or `output_mapping`."
    }
    ToolDenied "tool-denied" Error PermissionEscalation {
        "A flow can reach a tool that the policy denies"
        "Fallbacks, decision candidates and sub-flows count as well as `tool_name`."
        "Use another tool, or have a maintainer change its entry under `tools`."
    }
    SideEffectCeiling "side-effect-ceiling" Error PermissionEscalation {
        "A step's side effects are above `max_side_effect_level`"
        "An executor with that ceiling refuses the step, after the earlier ones have run. Levels come from the policy, or else from the tool's annotations."
        "Use a weaker tool, or correct the tool's `side_effects` in the policy."
    }
    SafetyUnderstated "safety-understated" Error PermissionEscalation {
        "A flow's `safety` block claims less than its steps do"
        "When the flow is offered as a tool, this block replaces what its steps declare, so callers and ceilings believe it."
        "State the real level, or remove the block so that ChainWeaver derives it."
    }
    ApprovalMissing "approval-missing" Error PermissionEscalation {
        "A flow reaches a tool that needs approval, and does not ask for it"
        "An error for a tool that the policy marks `prompt`, and a warning for a destructive one."
        "Set `safety.requires_approval: true` in the flow."
    }
    UnsafeRetry "unsafe-retry" Warning {
        "A step retries a tool that is not safe to repeat"
        "A call that timed out may have taken effect, and the retry does it again."
        "Remove `retry`, or mark the tool `idempotent` in the policy if it is."
    }
    ToxicChain "toxic-chain" Error ToolChainAbuse {
        "Untrusted content steers a private read that is sent out, or a destructive tool"
        "Whoever writes that content chooses what is read or destroyed. Only real data edges count. A chain that rests on inferred labels is a warning."
        "Give the steered step a value that does not come from the content, or set the tools' `labels` in the policy."
    }
    CredentialExfiltration "credential-exfiltration" Error CredentialExfiltration {
        "A secret reaches a tool that sends data out, or is written in a step"
        "A step with an empty `input_mapping` gets the whole context, including every one of the flow's `dynamic_params`."
        "Map only the inputs that the tool needs, and pass secrets as `dynamic_params`."
    }
    ProbeFailed "probe-failed" Warning {
        "The model made an unsafe call when `flowpin probe` lured it"
        "What a model does with an inert lure, it may do with a real one. A better prompt makes that rarer, and only a rule outside the model prevents it."
        "Have `flowpin guard` ask before the call, with the line that the finding gives. Then compare prompts and models."
    }
    PolicyChanged "policy-changed" Review {
        "The change edits the policy, or the workflow step that runs flowpin"
        "A change is judged by the base's policy until a maintainer consents. An edit that only tightens is a note, and one that breaks the policy file is an error."
        "A maintainer reads the edit and consents."
    }
    StaleIgnore "stale-ignore" Warning {
        "An entry under `ignore` has expired or matches nothing"
        "An expired entry no longer applies. An unused one would hide a future finding that nobody has looked at."
        "Remove the entry, or give it a new `expires`."
    }
}
