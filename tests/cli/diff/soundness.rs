//! With `jsonschema` as the judge: an input change that is called `compatible` refuses no value
//! that the old schema accepts and that uses only the properties which it declares.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::{Value, json};

use super::diff_texts;

const ROUNDS: u8 = 8;
const PAIRS: usize = 250;
const VALUES: usize = 120;
const NAMES: [&str; 3] = ["a", "b", "c"];
const TYPES: [&str; 7] = [
    "string", "integer", "number", "boolean", "null", "array", "object",
];

struct Generator(TestRng);

impl Generator {
    fn below(&mut self, limit: usize) -> usize {
        self.0.next_u32() as usize % limit
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    fn several(&mut self, most: usize, mut item: impl FnMut(&mut Self) -> Value) -> Value {
        let mut items = Vec::new();
        for _ in 0..=self.below(most) {
            let item = item(self);
            items.extend((!items.contains(&item)).then_some(item));
        }
        items.into()
    }

    fn scalar(&mut self) -> Value {
        self.pick(
            json!([
                null, true, false, -1, 0, 1, 2, 3, 4, 6, 0.5, 2.5, "", "a", "ab", "b", "abc"
            ])
            .as_array()
            .unwrap(),
        )
    }

    fn properties(&mut self, depth: usize) -> Value {
        (0..=self.below(3))
            .map(|_| (self.pick(&NAMES), self.schema(depth)))
            .collect()
    }

    fn keyword(&mut self, depth: usize) -> (&'static str, Value) {
        let inner = depth.saturating_sub(1);
        match self.below(if depth == 0 { 11 } else { 22 }) {
            0 | 1 => ("type", self.pick(&TYPES).into()),
            2 => ("type", self.several(3, |this| this.pick(&TYPES).into())),
            3 => ("enum", self.several(4, Self::scalar)),
            4 => ("const", self.scalar()),
            5 => (
                self.pick(&["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]),
                self.pick(&[0.0, 0.5, 1.0, 3.0]).into(),
            ),
            6 => (
                self.pick(&[
                    "minLength",
                    "maxLength",
                    "minItems",
                    "maxItems",
                    "minProperties",
                    "maxProperties",
                ]),
                self.below(3).into(),
            ),
            7 => self.pick(&[
                ("multipleOf", json!(2)),
                ("multipleOf", json!(3)),
                ("multipleOf", json!(0.5)),
                ("uniqueItems", json!(true)),
            ]),
            8 => ("pattern", self.pick(&["^a", "b$", "^.?$"]).into()),
            9 => ("required", self.several(2, |this| this.pick(&NAMES).into())),
            10 => (self.pick(&["additionalProperties", "items"]), false.into()),
            11..=13 => ("properties", self.properties(inner)),
            14 | 15 => (
                self.pick(&["items", "additionalProperties"]),
                self.schema(inner),
            ),
            16..=18 => (
                self.pick(&["anyOf", "anyOf", "oneOf", "allOf", "prefixItems"]),
                self.several(3, |this| this.schema(inner)),
            ),
            19 => (
                self.pick(&[
                    "not",
                    "if",
                    "then",
                    "else",
                    "contains",
                    "unevaluatedProperties",
                ]),
                self.schema(inner),
            ),
            20 => ("patternProperties", json!({"^[ab]": self.schema(inner)})),
            _ => ("$ref", "#/$defs/shared".into()),
        }
    }

    fn schema(&mut self, depth: usize) -> Value {
        (0..=self.below(3)).map(|_| self.keyword(depth)).collect()
    }

    /// The shared definition refers to itself only from inside a property, so validation ends.
    fn root(&mut self) -> Value {
        let mut shared = self.schema(0);
        shared["properties"] = json!({"a": {"$ref": "#/$defs/shared"}, "b": self.schema(0)});
        let mut root = json!({"type": "object", "properties": self.properties(2), "$defs": {"shared": shared}});
        if self.below(4) == 0 {
            root["$schema"] = "http://json-schema.org/draft-07/schema#".into();
        }
        root
    }

    /// Drops or sets one keyword, somewhere at or below `schema`.
    fn mutate(&mut self, schema: &mut Value, depth: usize) {
        let Some(keywords) = schema.as_object_mut() else {
            return;
        };
        let keys: Vec<String> = keywords.keys().cloned().collect();
        let key = if keys.is_empty() {
            String::new()
        } else {
            self.pick(&keys)
        };
        match (key.as_str(), keywords.get_mut(&key), self.below(4)) {
            ("properties" | "patternProperties" | "$defs", Some(Value::Object(named)), choice)
                if choice > 0 || key == "$defs" =>
            {
                let index = self.below(named.len());
                self.mutate(
                    named.values_mut().nth(index).unwrap(),
                    if key == "$defs" { 0 } else { depth },
                );
            }
            ("anyOf" | "oneOf" | "allOf" | "prefixItems", Some(Value::Array(branches)), 1..) => {
                let index = self.below(branches.len() + 1);
                match branches.get_mut(index) {
                    Some(branch) => self.mutate(branch, depth),
                    None => branches.push(self.schema(0)),
                }
            }
            (_, Some(inner @ Value::Object(_)), 1..) => self.mutate(inner, depth),
            (_, _, 0 | 1) => drop(keywords.remove(&key)),
            _ => {
                let (keyword, value) = self.keyword(depth);
                keywords
                    .extend((keyword != "$ref" || depth == 0).then(|| (keyword.to_owned(), value)));
            }
        }
    }

    /// A value whose objects have only properties that `schemas` declare at that place.
    fn value(&mut self, root: &Value, schemas: &[&Value], depth: usize) -> Value {
        let mut parts: Vec<&Value> = schemas.to_vec();
        let mut next = 0;
        while let Some(&part) = parts.get(next) {
            parts.extend(part.get("$ref").map(|_| &root["$defs"]["shared"]));
            if !(root.get("$schema").is_some() && part.get("$ref").is_some()) {
                parts.extend(
                    ["allOf", "anyOf", "oneOf"]
                        .iter()
                        .filter_map(|key| part[key].as_array())
                        .flatten(),
                );
            }
            next += 1;
        }
        parts.retain(|part| root.get("$schema").is_none() || part.get("$ref").is_none());
        match if depth == 0 {
            0
        } else {
            self.below(if depth > 3 { 1 } else { 4 }) + usize::from(depth > 3) * 2
        } {
            0 => {
                let mut object = json!({});
                for name in NAMES {
                    let declared: Vec<&Value> = parts
                        .iter()
                        .filter_map(|part| part["properties"].get(name))
                        .collect();
                    if !declared.is_empty() && self.below(2) == 0 {
                        object[name] = self.value(root, &declared, depth + 1);
                    }
                }
                object
            }
            1 => {
                let plain = parts
                    .iter()
                    .filter(|part| part.get("prefixItems").is_none());
                let items: Vec<&Value> = plain.filter_map(|part| part.get("items")).collect();
                (0..self.below(4))
                    .map(|_| self.value(root, &items, depth + 1))
                    .collect()
            }
            _ => self.scalar(),
        }
    }
}

#[test]
fn a_compatible_input_change_refuses_nothing_that_was_accepted() {
    let (mut compatible, mut judged, mut refuted) = (0, 0, 0);
    for seed in 1..=ROUNDS {
        let mut generator = Generator(TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]));
        let pair = |_| {
            let old = generator.root();
            let mut new = old.clone();
            (0..=generator.below(2)).for_each(|_| generator.mutate(&mut new, 1));
            [old, new]
        };
        let pairs: Vec<[Value; 2]> = (0..PAIRS).map(pair).collect();
        let [old, new] = [0, 1].map(|side| {
            let tool = |(index, pair): (usize, &[Value; 2])| json!({"name": index.to_string(), "inputSchema": pair[side]});
            Value::from_iter(pairs.iter().enumerate().map(tool)).to_string()
        });
        for change in diff_texts(&old, &new, "json").json()["changes"]
            .as_array()
            .unwrap()
        {
            let [old, new] = &pairs[change["tool"].as_str().unwrap().parse::<usize>().unwrap()];
            let [before, after] =
                [old, new].map(|schema| jsonschema::validator_for(schema).unwrap());
            let values = (0..VALUES).map(|_| generator.value(old, &[old], 0));
            let accepted: Vec<Value> = values.filter(|value| before.is_valid(value)).collect();
            let refused = accepted.iter().find(|value| !after.is_valid(value));
            if change["compatibility"] == "compatible" {
                assert!(
                    refused.is_none(),
                    "seed {seed}: {} fits {old} but not {new}",
                    refused.unwrap()
                );
                compatible += 1;
                judged += accepted.len();
            }
            refuted += usize::from(refused.is_some());
        }
    }
    println!(
        "{compatible} compatible changes held for {judged} values; {refuted} other changes refused one"
    );
    assert!(
        compatible > 400 && judged > 20_000 && refuted > 100,
        "the generator tests too little"
    );
}
