//! The values that Claude Code's schema accepts in its settings.

use super::settings::Setting;
use crate::syntax::Node;

#[derive(Clone, Copy)]
pub enum Shape {
    Switch,
    Number,
    /// A number above zero.
    Positive,
    /// A whole number above zero.
    Count,
    /// A number from 0 to 1.
    Fraction,
    Text,
    Texts,
    TextOrTexts,
    /// One of these words, with spaces between them.
    OneOf(&'static str),
    Mapping,
    /// A mapping that has these keys, with spaces between them.
    Having(&'static str),
    /// Text, or a mapping that has this key.
    TextOrHaving(&'static str),
    List,
    /// Neither a list nor a mapping.
    Scalar,
}

impl Shape {
    pub fn fits(self, value: &Node) -> bool {
        let number = value.as_f64().unwrap_or(f64::NAN);
        match self {
            Self::Switch => value.as_bool().is_some(),
            Self::Number => number >= 0.0,
            Self::Positive => number > 0.0,
            Self::Count => number > 0.0 && number.fract() == 0.0,
            Self::Fraction => (0.0..=1.0).contains(&number),
            Self::Text => value.as_str().is_some(),
            Self::Texts => {
                Self::List.fits(value) && value.items().iter().all(|item| Self::Text.fits(item))
            }
            Self::TextOrTexts => Self::Text.fits(value) || Self::Texts.fits(value),
            Self::OneOf(words) => words.split(' ').any(|word| value.as_str() == Some(word)),
            Self::Mapping => value.as_map().is_some(),
            Self::Having(keys) => keys.split(' ').all(|key| value.get(key).is_some()),
            Self::TextOrHaving(key) => Self::Text.fits(value) || value.get(key).is_some(),
            Self::List => value.as_list().is_some(),
            Self::Scalar => !Self::Mapping.fits(value) && !Self::List.fits(value),
        }
    }
}

/// What the rows of Claude's table leave out. `*` is any key of a mapping or item of a list.
/// A value that needs review whatever it is may be missing here.
#[rustfmt::skip]
const SHAPES: &[(&str, Shape)] = &[
    ("permissions hooks sandbox attribution enabledPlugins extraKnownMarketplaces worktree env
      additionalMarketplaces sandbox.network sandbox.filesystem sandbox.credentials autoMode
      sandbox.ignoreViolations pluginConfigs pluginConfigs.* allowedMcpServers.*
      deniedMcpServers.* hooks.*.*",
     Shape::Mapping),
    ("permissions.allow permissions.ask permissions.deny allowedMcpServers deniedMcpServers
      footerLinksRegexes hooks.* hooks.*.*.hooks sandbox.filesystem.allow sandbox.filesystem.deny
      sandbox.filesystem.ask sandbox.network.allow sandbox.network.deny sandbox.network.ask
      sandbox.credentials.files sandbox.credentials.envVars sandbox.network.allowLocalPorts
      modelPicker.options strictKnownMarketplaces allowedMarketplaces
      blockedMarketplaces",
     Shape::List),
    ("permissions.additionalDirectories permissions.blockReadsExemptPaths fallbackModel
      permissions.workingDirectoriesExclude enabledMcpjsonServers disabledMcpjsonServers
      allowedHttpHookUrls httpHookAllowedEnvVars sandbox.excludedCommands spinnerVerbs.verbs
      sandbox.network.allowedDomains sandbox.network.deniedDomains sandbox.network.allowUnixSockets
      sandbox.network.allowMachLookup sandbox.filesystem.allowWrite sandbox.filesystem.allowRead
      sandbox.filesystem.denyWrite sandbox.filesystem.denyRead autoMode.allow autoMode.soft_deny
      autoMode.hard_deny autoMode.environment deniedMcpServers.*.serverCommand",
     Shape::Texts),
    ("$schema apiKeyHelper awsAuthRefresh awsCredentialExport gcpAuthRefresh otelHeadersHelper
      proxyAuthHelper customHeadersHelper processWrapper agent autoMemoryDirectory modelOverrides.*
      permissions.defaultMode hooks.*.*.matcher hooks.*.*.hooks.*.if
      hooks.*.*.hooks.*.statusMessage deniedMcpServers.*.serverName
      deniedMcpServers.*.serverUrl modelPicker.options.*.model modelPicker.options.*.label
      modelPicker.options.*.description sandbox.credentials.files.*.path
      sandbox.credentials.envVars.*.name",
     Shape::Text),
    ("enableAllProjectMcpServers disableAllHooks disableSkillShellExecution disableRemoteControl
      disableClaudeAiConnectors isolatePeerMachines remoteControlAtStartup allowManagedHooksOnly
      allowManagedPermissionRulesOnly allowManagedMcpServersOnly permissions.denyInsteadOfPrompting
      permissions.blockReadsOutsideWorkingDirectories sandbox.enabled sandbox.failIfUnavailable
      permissions.blockWritesOutsideWorkingDirectories sandbox.network.strictAllowlist
      sandbox.filesystem.disabled sandbox.allowAppleEvents sandbox.allowNestedUserNamespaces
      sandbox.network.allowManagedDomainsOnly sandbox.filesystem.allowManagedReadPathsOnly
      sandbox.allowNewRepositories permissions.webFetchAllowRulesSkipAsk
      hooks.*.*.hooks.*.async hooks.*.*.hooks.*.asyncRewake hooks.*.*.hooks.*.once voice.enabled
      voice.autoSubmit statusLine.hideVimModeIndicator
      attribution.sessionUrl modelPicker.replaceBuiltInOptions disableArtifact enableArtifact
      syncClaudeAiSkills syncClaudeAiPlugins",
     Shape::Switch),
    ("env.*", Shape::Scalar),
    ("statusLine.padding", Shape::Number),
    ("hooks.*.*.hooks.*.timeout statusLine.refreshInterval", Shape::Positive),
    ("cleanupPeriodDays skillListingMaxDescChars
      sandbox.network.httpProxyPort sandbox.network.socksProxyPort",
     Shape::Count),
    ("skillListingBudgetFraction feedbackSurveyRate", Shape::Fraction),
    ("statusLine subagentStatusLine fileSuggestion", Shape::Having("type command")),
    ("spinnerVerbs", Shape::Having("mode verbs")),
    ("modelPicker", Shape::Having("options")),
    ("modelPicker.options.*", Shape::Having("model")),
    ("footerLinksRegexes.*", Shape::Having("type")),
    ("policyHelper", Shape::Having("path")),
    ("sandbox.ripgrep", Shape::Having("command")),
    ("strictKnownMarketplaces.* allowedMarketplaces.* blockedMarketplaces.*",
     Shape::Having("source")),
    ("sandbox.credentials.files.*", Shape::Having("path mode")),
    ("sandbox.credentials.envVars.*", Shape::Having("name mode")),
    ("sandbox.filesystem.deny.* sandbox.filesystem.ask.*", Shape::TextOrHaving("path")),
    ("sandbox.network.deny.* sandbox.network.ask.*", Shape::TextOrHaving("domain")),
    ("permissions.disableBypassPermissionsMode permissions.disableAutoMode disableAutoMode
      disableDeepLinkRegistration",
     Shape::OneOf("disable")),
    ("sandbox.credentials.files.*.mode sandbox.credentials.envVars.*.mode",
     Shape::OneOf("deny mask")),
    ("hooks.*.*.hooks.*.onFailure", Shape::OneOf("continue block")),
    ("autoUpdatesChannel", Shape::OneOf("latest stable rc")),
    ("availableModelsMatch", Shape::OneOf("prefix exact")),
    ("defaultView", Shape::OneOf("chat transcript")),
    ("defaultShell", Shape::OneOf("bash powershell")),
    ("sandbox.credentials.preset", Shape::OneOf("standard none")),
    ("feedbackDrafts", Shape::OneOf("notify quiet off")),
    ("skillOverrides.*", Shape::OneOf("on name-only user-invocable-only off")),
    ("spinnerVerbs.mode", Shape::OneOf("append replace")),
    ("tui", Shape::OneOf("default fullscreen")),
    ("voice.mode", Shape::OneOf("hold tap")),
    ("workflowSizeGuideline", Shape::OneOf("unrestricted small medium large")),
    ("worktree.baseRef", Shape::OneOf("fresh head")),
];

/// Whether the newest releases accept a value that the shapes above do not.
pub fn is_newly_accepted(setting: &Setting) -> bool {
    setting.keys == ["attribution"] && Shape::Switch.fits(&setting.value)
}

/// The first value in a settings file that the schema refuses.
pub fn misfit_in(root: &Node) -> Option<Setting> {
    let root = Setting::root(root);
    SHAPES.iter().find_map(|&(paths, shape)| {
        let mut paths = paths.split_ascii_whitespace();
        paths.find_map(|path| misfit_at(&root, path, shape))
    })
}

fn misfit_at(setting: &Setting, path: &str, shape: Shape) -> Option<Setting> {
    match path.split_once('.').unwrap_or((path, "")) {
        ("", _) => (!shape.fits(&setting.value)).then(|| setting.clone()),
        ("*", rest) => {
            let mut parts = setting.children().chain(setting.items());
            parts.find_map(|part| misfit_at(&part, rest, shape))
        }
        (key, rest) => misfit_at(&setting.get(key)?, rest, shape),
    }
}
