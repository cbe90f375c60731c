//! The values for which Claude Code skips a settings file. `claude doctor` names them.
//!
//! The `Typed` rows of its table are not repeated here. Where neither has a key, the client drops
//! only the bad value, or any change to the key needs review anyway.

use crate::inputs::client::hook_grammars::{CLAUDE_HANDLER, GROUPS};
use crate::inputs::client::shapes::Shape::{
    self, Count, Having, List, Mapping, Nested, OneOf, Optional, Such, Switch, Text, TextOrTexts,
    Texts,
};
use crate::inputs::client::shapes::{Shapes, is_whole};
use crate::syntax::{Node, one_or_many};

pub const WHOLE: Shape = Such("a whole number", is_whole);
pub const FRACTION: Shape = Such("a number from 0 to 1", |it| is_within(it, 0.0));
pub const SHARE: Shape = Such("a number above 0 and up to 1", |it| {
    is_within(it, f64::MIN_POSITIVE)
});

#[rustfmt::skip]
pub const SETTINGS: Shapes = &[
    ("permissions sandbox enabledPlugins worktree env autoMode pluginConfigs pluginConfigs.* remote
      pluginConfigs.*.options pluginConfigs.*.mcpServers pluginConfigs.*.mcpServers.* voice
      modelOverrides skillOverrides",
     Mapping),
    ("permissions.allow permissions.ask permissions.deny strictKnownMarketplaces allowedMarketplaces
      blockedMarketplaces sshConfigs allowedChannelPlugins",
     List),
    ("permissions.additionalDirectories enabledMcpjsonServers disabledMcpjsonServers
      allowedHttpHookUrls httpHookAllowedEnvVars spinnerVerbs.verbs autoMode.allow autoMode.soft_deny
      autoMode.hard_deny autoMode.environment pluginSuggestionMarketplaces",
     Texts),
    ("$schema apiKeyHelper awsAuthRefresh awsCredentialExport gcpAuthRefresh otelHeadersHelper
      proxyAuthHelper customHeadersHelper processWrapper agent autoMemoryDirectory modelOverrides.*
      attribution.commit attribution.pr statusLine.command fileSuggestion.command downloadsMirrorUrl
      claudeMd remote.defaultEnvironmentId sshConfigs.*.id sshConfigs.*.name sshConfigs.*.sshHost
      allowedChannelPlugins.*.marketplace allowedChannelPlugins.*.plugin",
     Text),
    ("enableAllProjectMcpServers disableAllHooks disableSkillShellExecution disableRemoteControl
      disableClaudeAiConnectors isolatePeerMachines remoteControlAtStartup allowManagedHooksOnly
      allowManagedPermissionRulesOnly allowManagedMcpServersOnly permissions.denyInsteadOfPrompting
      permissions.blockReadsOutsideWorkingDirectories permissions.webFetchAllowRulesSkipAsk
      permissions.blockWritesOutsideWorkingDirectories voice.enabled voice.autoSubmit
      statusLine.hideVimModeIndicator attribution.sessionUrl disableArtifact enableArtifact
      syncClaudeAiSkills syncClaudeAiPlugins skipDangerousModePermissionPrompt skipWebFetchPreflight
      skipAutoPermissionPrompt autoUploadSessions autoMode.classifyAllShell disableDirectMcpSkills
      disableMcpEvents disableReplyCheck disableWindowsBashCommandSplit useAutoModeDuringPlan
      wslInheritsWindowsSettings allowAllClaudeAiMcps allowClaudeInChromeWithManagedMcp
      disableCommandPluginSources disableSideloadFlags allowNestedModelAccessUnderForceLogin
      forceRemoteSettingsRefresh channelsEnabled",
     Switch),
    ("attribution", Such("a mapping", |it| Mapping.fits(it) || Switch.fits(it))),
    ("enabledPlugins.*", Such("`true` or `false`", |it| Switch.fits(it) || Texts.fits(it))),
    ("pluginConfigs.*.options.* pluginConfigs.*.mcpServers.*.*",
     Such("a string, a number or a switch", is_option)),
    ("statusLine fileSuggestion", Having("type command")),
    ("statusLine.type fileSuggestion.type", OneOf("command")),
    ("spinnerVerbs", Having("mode verbs")),
    ("strictKnownMarketplaces.* allowedMarketplaces.* blockedMarketplaces.*",
     Such("a source that the client knows", is_source)),
    ("sshConfigs.*", Having("id name sshHost")),
    ("allowedChannelPlugins.*", Having("marketplace plugin")),
    ("permissions.defaultMode",
     OneOf("default manual plan dontAsk acceptEdits auto bypassPermissions")),
    ("permissions.disableBypassPermissionsMode permissions.disableAutoMode disableAutoMode",
     OneOf("disable")),
    ("parentSettingsBehavior managedSourcesBehavior", OneOf("first-wins merge")),
    ("skillOverrides.*", OneOf("on name-only user-invocable-only off")),
    ("spinnerVerbs.mode", OneOf("append replace")),
    ("voice.mode", OneOf("hold tap")),
    ("sandbox", Nested(SANDBOX)),
    // A faulty hook at any other event drops only itself.
    ("hooks.PreToolUse hooks.PermissionRequest", Nested(GUARDS)),
    ("PreToolUse PermissionRequest", Such("a key of `hooks`", |it| it.items().is_empty())),
];

const GUARDS: Shapes = &[
    (".", Optional(&List)),
    (
        ".",
        Such(GROUPS, |it| {
            it.items().iter().all(|group| Having("hooks").fits(group))
        }),
    ),
    ("*.matcher", Text),
    ("*.hooks", List),
    ("*.hooks.*", Nested(CLAUDE_HANDLER)),
];

#[rustfmt::skip]
const SANDBOX: Shapes = &[
    ("network filesystem credentials ignoreViolations network.tlsTerminate credentials.sigv4",
     Mapping),
    ("credentials.files credentials.envVars credentials.awsPairs network.allowLocalPorts
      filesystem.deny",
     List),
    ("excludedCommands ignoreViolations.* network.allowedDomains network.allowUnixSockets
      network.allowMachLookup network.trustGitOverSsh filesystem.denyWrite filesystem.denyRead
      ripgrep.args credentials.files.*.maskClaims credentials.files.*.injectHosts
      credentials.envVars.*.maskClaims credentials.envVars.*.injectHosts network.deniedDomains
      filesystem.allowWrite filesystem.allowRead network.tlsTerminate.excludeDomains
      network.tlsTerminate.extraCaCertPaths",
     Texts),
    ("enabled failIfUnavailable autoAllowBashIfSandboxed allowUnsandboxedCommands allowAppleEvents
      enableWeakerNestedSandbox enableWeakerNetworkIsolation allowNestedUserNamespaces
      allowNewRepositories allowManagedExcludedCommandsOnly network.strictAllowlist
      network.allowManagedDomainsOnly network.allowAllUnixSockets network.allowLocalBinding
      filesystem.disabled filesystem.allowManagedReadPathsOnly credentials.allowPlaintextInject
      credentials.files.*.maskDuplicates network.tlsTerminate.onlyWhereNeeded",
     Switch),
    ("ripgrep.command credentials.files.*.path credentials.files.*.extract
      credentials.envVars.*.name credentials.envVars.*.extract network.tlsTerminate.caCertPath
      network.tlsTerminate.caKeyPath",
     Text),
    ("credentials.sigv4.streaming credentials.sigv4.presigned credentials.sigv4.sigv4a",
     OneOf("deny passthrough")),
    ("network.allowLocalPorts.*", Count),
    ("ripgrep", Having("command")),
    ("credentials.files.*", Having("path mode")),
    ("credentials.envVars.*", Having("name mode")),
    ("credentials.files.*.mode credentials.envVars.*.mode", OneOf("deny mask")),
    ("credentials.files.*.onExtractNoMatch credentials.envVars.*.onExtractNoMatch",
     OneOf("warn deny error")),
    ("credentials.files.*.decode credentials.envVars.*.decode", OneOf("jwt")),
    ("credentials.preset", OneOf("standard none")),
    ("filesystem.ask.* filesystem.deny.*", Such("a path, or a mapping with `path`", names_path)),
];

fn is_within(value: &Node, least: f64) -> bool {
    value.as_f64().is_some_and(|it| (least..=1.0).contains(&it))
}

fn is_option(value: &Node) -> bool {
    TextOrTexts.fits(value) || Switch.fits(value) || value.as_f64().is_some()
}

fn names_path(entry: &Node) -> bool {
    let paths = one_or_many(entry.get("path").unwrap_or(entry));
    !paths.is_empty() && paths.iter().all(|path| Text.fits(path))
}

fn is_source(source: &Node) -> bool {
    let needed = match source.get("source").and_then(Node::as_str) {
        Some("url" | "git") => "url",
        Some("github") => "repo",
        Some("npm") => "package",
        Some("file" | "directory") => "path",
        Some("settings") => "name",
        Some(kind @ ("hostPattern" | "pathPattern")) => kind,
        Some("skills-dir") => "source",
        _ => return false,
    };
    let mut texts = ["ref", "path", "version"]
        .iter()
        .filter_map(|key| source.get(key));
    source.get(needed).is_some_and(|it| Text.fits(it)) && texts.all(|it| Text.fits(it))
}
