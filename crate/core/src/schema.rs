//! Checks a value against the part of JSON Schema that tools and outputs use. Other keywords are
//! ignored. A full validator would be several times the size of the whole core.

use crate::cut::{abridge, count_chars};
use crate::json::{Fields, Json, into_string};
use crate::strings::{hex_value, join, split};

const MAX_DEPTH: u32 = 128;

type Measure = fn(Json<'_>) -> Option<f64>;
/// A keyword, what it measures of the values that it applies to, and whether that size meets its bound.
type Bound = (&'static str, Measure, fn(f64, f64) -> bool);

const NUMBER: Measure = |value| value.number();
const LENGTH: Measure = |value| value.string().map(|text| count_chars(&text) as f64);
const COUNT: Measure = |value| value.is_array().then(|| value.elements().len() as f64);

const BOUNDS: &[Bound] = &[
    ("minimum", NUMBER, |a, b| a >= b),
    ("maximum", NUMBER, |a, b| a <= b),
    ("exclusiveMinimum", NUMBER, |a, b| a > b),
    ("exclusiveMaximum", NUMBER, |a, b| a < b),
    ("multipleOf", NUMBER, |a, b| (a / b - (a / b + 0.5).floor()).abs() < 1e-9),
    ("minLength", LENGTH, |a, b| a >= b),
    ("maxLength", LENGTH, |a, b| a <= b),
    ("minItems", COUNT, |a, b| a >= b),
    ("maxItems", COUNT, |a, b| a <= b),
];

/// The first way in which `value` does not match `schema`.
pub(crate) fn check(
    schema: Json<'_>,
    value: Json<'_>,
    matches: Option<fn(&str, &str) -> bool>,
) -> Result<(), String> {
    // Recursive alternatives can take exponential time, so the work is tied to the value's size.
    let fuel = 100_000 + 200 * value.source().len() as u64;
    let mut checker = Checker { root: schema, matches, fuel, depth: 0, exhausted: false };
    let checked = checker.check(schema, value, "value");
    if checker.exhausted { Err("value is nested too deeply to check".into()) } else { checked }
}

struct Checker<'a> {
    root: Json<'a>,
    matches: Option<fn(&str, &str) -> bool>,
    fuel: u64,
    depth: u32,
    exhausted: bool,
}

impl<'a> Checker<'a> {
    fn check(&mut self, schema: Json<'a>, value: Json<'_>, at: &str) -> Result<(), String> {
        self.exhausted |= self.fuel == 0 || self.depth == MAX_DEPTH;
        if self.exhausted || schema.bool() == Some(false) {
            return Err(fill!("{} is not allowed", at));
        }
        if !schema.is_object() {
            return Ok(());
        }
        self.fuel -= 1;
        self.depth += 1;
        let keywords = schema.fields();
        let checked = keywords.0.iter().try_for_each(|(keyword, rule)| {
            let keyword = keyword.escaped().unwrap_or_default();
            if self.holds(keyword, *rule, &keywords, value, at)? {
                Ok(())
            } else {
                Err(fill!("{} must satisfy {}: {}", at, keyword, abridge(rule.source(), 300)))
            }
        });
        self.depth -= 1;
        checked
    }

    /// Whether one keyword holds. An error is a more exact complaint, from further inside the value.
    fn holds(
        &mut self,
        keyword: &str,
        rule: Json<'a>,
        siblings: &Fields<'a>,
        value: Json<'_>,
        at: &str,
    ) -> Result<bool, String> {
        if let Some((_, measure, holds)) = BOUNDS.iter().find(|(name, ..)| *name == keyword) {
            return Ok(measure(value).zip(rule.number()).is_none_or(|(size, bound)| holds(size, bound)));
        }
        Ok(match keyword {
            "type" => {
                (value.is_null() && siblings.get("nullable").bool() == Some(true))
                    || has_type(value, rule)
                    || rule.elements().into_iter().any(|name| has_type(value, name))
            }
            "const" => equal(rule, value, 0),
            "enum" => rule.elements().into_iter().any(|allowed| equal(allowed, value, 0)),
            "pattern" => match (self.matches, rule.string(), value.string()) {
                (Some(matches), Some(pattern), Some(text)) => matches(&pattern, &text),
                _ => true,
            },
            "required" if value.is_object() => {
                let fields = value.fields();
                let mut names = rule.elements().into_iter().filter_map(Json::string);
                let missing = names.find(|name| fields.find(name).is_none());
                return missing.map_or(Ok(true), |name| Err(fill!("{} lacks the required `{}`", at, name)));
            }
            "properties" | "additionalProperties" => {
                let properties = siblings.get("properties").fields();
                let has_patterns = siblings.find("patternProperties").is_some();
                for (name, field) in value.fields().0 {
                    let name = name.string().unwrap_or_default();
                    let schema = match (keyword, properties.find(&name)) {
                        ("properties", Some(schema)) => schema,
                        ("additionalProperties", None) if !has_patterns => rule,
                        _ => continue,
                    };
                    self.check(schema, field, &join(&[at, ".", &name]))?;
                }
                true
            }
            "items" | "prefixItems" => {
                let (tuple, described) = (rule.elements(), siblings.get("prefixItems").elements().len());
                for (index, element) in value.elements().into_iter().enumerate() {
                    let rest = (!rule.is_array() && index >= described).then_some(rule);
                    if let Some(schema) = tuple.get(index).copied().or(rest) {
                        self.check(schema, element, &fill!("{}[{}]", at, index))?;
                    }
                }
                true
            }
            "allOf" => {
                return rule
                    .elements()
                    .into_iter()
                    .try_for_each(|one| self.check(one, value, at))
                    .map(|()| true);
            }
            "anyOf" => rule.elements().into_iter().any(|one| self.check(one, value, at).is_ok()),
            "oneOf" => {
                rule.elements().into_iter().filter(|one| self.check(*one, value, at).is_ok()).count() == 1
            }
            "not" => self.check(rule, value, at).is_err(),
            "$ref" => {
                let Some(pointer) = rule.escaped().and_then(|uri| uri.strip_prefix('#')) else {
                    return Ok(true);
                };
                let mut target = self.root;
                for key in &split(pointer, b'/')[1..] {
                    let key = pointer_key(key);
                    let at_index = Json::parse(&key).ok().and_then(Json::count).filter(|_| target.is_array());
                    let element = at_index.and_then(|index| target.elements().get(index as usize).copied());
                    target = element.unwrap_or_else(|| target.fields().get(&key));
                }
                // A reference to nothing must not let everything pass.
                return if target.is_null() {
                    Ok(false)
                } else {
                    self.check(target, value, at).map(|()| true)
                };
            }
            _ => true,
        })
    }
}

/// One step of a JSON Pointer in a URI's fragment, decoded.
fn pointer_key(step: &str) -> String {
    let (mut key, mut rest) = (Vec::new(), step.as_bytes());
    loop {
        let byte;
        (byte, rest) = match rest {
            [] => return into_string(key),
            [b'%', high, low, rest @ ..] => (hex_value(*high) << 4 | hex_value(*low), rest),
            [b'~', b'0', rest @ ..] => (b'~', rest),
            [b'~', b'1', rest @ ..] => (b'/', rest),
            [byte, rest @ ..] => (*byte, rest),
        };
        key.push(byte);
    }
}

fn has_type(value: Json<'_>, name: Json<'_>) -> bool {
    match name.escaped() {
        Some("object") => value.is_object(),
        Some("array") => value.is_array(),
        Some("string") => value.escaped().is_some(),
        Some("number") => value.number().is_some(),
        Some("integer") => value.number().is_some_and(|number| number == number.floor()),
        Some("boolean") => value.bool().is_some(),
        Some("null") => value.is_null(),
        _ => false,
    }
}

fn equal(a: Json<'_>, b: Json<'_>, depth: u32) -> bool {
    if a.source() == b.source() || depth == MAX_DEPTH {
        a.source() == b.source()
    } else if a.is_array() && b.is_array() {
        let (a, b) = (a.elements(), b.elements());
        a.len() == b.len() && a.into_iter().zip(b).all(|(a, b)| equal(a, b, depth + 1))
    } else if a.is_object() && b.is_object() {
        let (a, b) = (a.fields(), b.fields());
        let is_in_b = |(key, a): &(Json<'_>, Json<'_>)| {
            key.string().and_then(|key| b.find(&key)).is_some_and(|b| equal(*a, b, depth + 1))
        };
        a.0.len() == b.0.len() && a.0.iter().all(is_in_b)
    } else {
        (a.number().is_some() && a.number() == b.number())
            || (a.escaped().is_some() && a.string() == b.string())
    }
}
