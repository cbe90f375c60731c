//! Guesses at the data labels of a tool that the policy does not label. `openWorldHint` alone says
//! too little, since a database server may set it on every tool, so names must agree with it.

use crate::inputs::catalog::Tool;
use crate::policy::DataLabel;
use crate::syntax::Node;
use crate::text::names::words_in;
use crate::text::words::shorten;

const WEB: &str = "web webpage website internet browse browser scrape crawl url urls http html";
const WRITTEN_BY_OTHERS: &str = "issue issues comment comments email emails mail inbox message messages ticket tickets reviews replies";
const PRIVATE_THINGS: &str = "file files directory env environment secret secrets credential credentials vault database db sql \
    table record records customer customers contact contacts calendar email emails inbox drive crm";
const READING: &str =
    "get read list search find fetch query retrieve lookup show view download describe";
const SENDING: &str = "send post publish upload reply notify forward share tweet push webhook";
const ADDING: &str = "create add update submit";
const ADDRESS_PARAMETERS: &str = "url urls uri endpoint";
const STORE_PARAMETERS: &str = "path paths filename database collection table sql";

/// `trust_hints` is false when the policy disregards this tool's annotations.
pub fn infer(tool: &Tool, trust_hints: bool) -> impl Iterator<Item = DataLabel> {
    let hint = |name| {
        tool.hint(name)
            .filter(|_| trust_hints)
            .map(|hint| hint.value)
    };
    let (read_only, open_world) = (hint("readOnlyHint"), hint("openWorldHint"));
    let name = Words::of([&*tool.name]);
    let properties = tool
        .field("inputSchema")
        .and_then(|schema| schema.get("properties"));
    let parameters = Words::of(
        properties
            .map(Node::entries)
            .unwrap_or_default()
            .iter()
            .map(|entry| entry.name()),
    );
    let description = Words::of(
        tool.field("description")
            .and_then(Node::as_str)
            .and_then(|text| text.lines().find(|line| !line.is_empty())),
    );

    let reads =
        read_only.unwrap_or_else(|| name.any(READING) && !name.any(SENDING) && !name.any(ADDING));
    let may_reach_out = open_world != Some(false);
    let takes_address = may_reach_out && parameters.any(ADDRESS_PARAMETERS);
    let reads_web = takes_address && (reads || name.any(WEB))
        || may_reach_out
            && reads
            && (name.any(WEB) || open_world == Some(true) && description.any(WEB));
    let uses_store = parameters.any(STORE_PARAMETERS) && !name.any(WEB);

    let untrusted = reads_web || may_reach_out && reads && name.any(WRITTEN_BY_OTHERS);
    let private = reads && !reads_web && (uses_store || name.any(PRIVATE_THINGS));
    let publishes = name.any(SENDING)
        || name.any(ADDING) && name.any(WRITTEN_BY_OTHERS)
        || open_world == Some(true) && !uses_store;
    // An address can carry data out, even on a request that only reads.
    let sink = takes_address || may_reach_out && !reads && publishes;
    let labels = [
        (untrusted, DataLabel::Untrusted),
        (private, DataLabel::Private),
        (sink, DataLabel::Sink),
    ];
    labels
        .into_iter()
        .filter_map(|(applies, label)| applies.then_some(label))
}

struct Words(Vec<String>);

impl Words {
    fn of<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        Self(
            texts
                .into_iter()
                .flat_map(|text| words_in(&shorten(text, 300)))
                .collect(),
        )
    }

    fn any(&self, vocabulary: &str) -> bool {
        self.0.iter().any(|word| {
            vocabulary
                .split_ascii_whitespace()
                .any(|known| known == word)
        })
    }
}
