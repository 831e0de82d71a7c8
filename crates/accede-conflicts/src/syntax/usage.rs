//! A use of a name, and whether it fits a definition.

use tree_sitter::Node;

use super::definition::members;
use super::signature::Signature;
use super::{Definition, Spot, children, text_of, type_path};
use crate::languages::Slots;
use crate::words::{counted, listed, words};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Receiver {
    None,
    /// `a.b` in `a.b.name`: a module, a type or a variable.
    Path(Vec<String>),
    /// The module that the name is imported from.
    Module(Vec<String>),
    /// The enclosing type, as in `self.name`.
    Own(String),
    /// The type of the literal in which the name is a field.
    Literal(Vec<String>),
    /// Any other expression.
    Unknown,
}

pub struct Use {
    pub receiver: Receiver,
    /// The type inside which the use stands.
    pub within: Option<String>,
    pub offset: usize,
    pub line: usize,
    pub form: Form,
}

pub enum Form {
    Plain,
    Call(Call),
    /// A literal or an implementation, with all the members that it supplies.
    Supplies(Vec<String>),
}

pub struct Call {
    pub positional: usize,
    /// Each with its line.
    pub keywords: Vec<(String, usize)>,
    /// Whether a spread hides the count of arguments.
    pub spreads: bool,
    /// Whether a further argument, as Go's `rest...`, stands for exactly the variadic ones.
    pub fills_rest: bool,
    pub results: Option<usize>,
}

/// How a use fails a definition, as two halves of a sentence.
pub struct Misfit {
    pub does: String,
    pub did: String,
    /// The member that the use lacks.
    pub lacks: Option<String>,
}

impl Use {
    pub(super) fn plain(spot: &Spot, receiver: Receiver) -> Self {
        let within = spot.owner(1).map(|(_, name)| name);
        Self { receiver, within, offset: spot.offset, line: spot.line(), form: Form::Plain }
    }

    /// One use, or two where the name does two things, as a shorthand field does.
    pub(super) fn at(spot: &Spot) -> Vec<Self> {
        let language = spot.language;
        let key_level = usize::from(spot.kind(1) == "literal_element");
        if spot.is(key_level, language.keys) {
            let field = literal_type(spot, key_level).map(|path| Self::plain(spot, Receiver::Literal(path)));
            let variable = spot.kind(1).starts_with("shorthand").then(|| Self::plain(spot, Receiver::None));
            return field.into_iter().chain(variable).collect();
        }
        let object = spot
            .node(1)
            .filter(|_| spot.is(0, language.members))
            .and_then(|member| language.receivers.child(member));
        let mut usage = Self::plain(spot, Receiver::None);
        match object.map(|object| text_of(object, spot.text)) {
            Some(object) if listed(language.selves, object) => {
                usage.receiver = usage.within.clone().map_or(Receiver::Unknown, Receiver::Own);
            }
            Some(object) => {
                let is_path = !object.contains(['[', '(']) && !object.starts_with(['*', '&']);
                usage.receiver =
                    type_path(object).filter(|_| is_path).map_or(Receiver::Unknown, Receiver::Path);
            }
            // `Type::name` and `Outer.Inner`, which Java's grammar gives no fields.
            None if listed("method_reference scoped_type_identifier", spot.kind(1))
                && spot.node(1).is_some_and(|path| path.start_byte() < spot.offset) =>
            {
                let before = spot.node(1).map_or("", |path| &spot.text[path.start_byte()..spot.offset]);
                usage.receiver = type_path(before).map_or(Receiver::Unknown, Receiver::Path);
            }
            None if spot.kind(0).starts_with("property") || spot.kind(0).starts_with("field") => {
                return Vec::new();
            }
            None => {}
        }
        let mut level = usize::from(usage.receiver != Receiver::None && !spot.is(0, language.callees));
        if spot.is(level, Slots("generic_function.function generic_type.type generic_type.")) {
            level += 1;
        }
        // An anonymous class both calls a constructor and supplies members.
        let mut forms: Vec<Form> = supplies(spot, level).into_iter().chain(call(spot, level)).collect();
        usage.form = forms.pop().unwrap_or(Form::Plain);
        let second = forms.pop().map(|form| Self { form, ..Self::plain(spot, usage.receiver.clone()) });
        second.into_iter().chain([usage]).collect()
    }

    /// The lines that make the use what it is.
    pub fn lines(&self) -> impl Iterator<Item = usize> {
        let keywords = if let Form::Call(call) = &self.form { call.keywords.as_slice() } else { &[] };
        keywords.iter().map(|(_, line)| *line).chain([self.line])
    }

    pub fn is_call(&self) -> bool {
        matches!(self.form, Form::Call(_))
    }

    pub fn misfit(&self, name: &str, definition: &Definition) -> Option<Misfit> {
        match &self.form {
            Form::Plain => None,
            Form::Call(call) => {
                let through_type = matches!(&self.receiver, Receiver::Path(path) if path.last() == definition.owner.as_ref());
                let misfits = definition
                    .shape
                    .signatures
                    .iter()
                    .map(|signature| call.misfit(name, signature, through_type));
                misfits.collect::<Option<Vec<_>>>()?.into_iter().next()
            }
            Form::Supplies(supplied) => {
                let member = definition.shape.required.iter().find(|member| !supplied.contains(member))?;
                let does = format!("has a `{name}` without `{member}`");
                Some(Misfit { does, did: "made required".to_owned(), lacks: Some(member.clone()) })
            }
        }
    }
}

impl Call {
    fn misfit(&self, name: &str, signature: &Signature, through_type: bool) -> Option<Misfit> {
        let misfit = |does: String, did: String| Some(Misfit { does, did, lacks: None });
        if let (Some(taken), Some(given)) = (self.results, signature.results)
            && taken != given
        {
            return misfit(
                format!("takes {} from `{name}`", counted(taken, "result")),
                format!("changed to return {given}"),
            );
        }
        let parameters = &signature.parameters;
        let is_known = |keyword: &str| {
            signature.any_keyword || parameters.iter().any(|parameter| parameter.name == keyword)
        };
        if let Some((keyword, _)) = self.keywords.iter().find(|(keyword, _)| !is_known(keyword)) {
            return misfit(
                format!("passes `{keyword}` to `{name}`"),
                "changed to take no such argument".to_owned(),
            );
        }
        let passed = self.positional.saturating_sub(usize::from(through_type && signature.has_receiver));
        let places = parameters.iter().filter(|parameter| !parameter.keyword_only).count();
        let is_named = |name: &str| self.keywords.iter().any(|(keyword, _)| keyword == name);
        let missing = parameters
            .iter()
            .skip(passed.min(places))
            .find(|parameter| !parameter.optional && !is_named(&parameter.name));
        let does = format!("calls `{name}` with {}", counted(passed + self.keywords.len(), "argument"));
        match missing {
            _ if self.spreads => None,
            Some(parameter) if !self.keywords.is_empty() => {
                misfit(does, format!("changed to need `{}`", parameter.name))
            }
            Some(_) => misfit(
                does,
                format!(
                    "changed to need {}",
                    parameters.iter().filter(|parameter| !parameter.optional).count()
                ),
            ),
            None if passed > places && (!signature.variadic || self.fills_rest) => {
                misfit(does, format!("changed to take {places}"))
            }
            None => None,
        }
    }
}

/// The members given to the type whose whole path is the node at this level.
fn supplies(spot: &Spot, level: usize) -> Option<Form> {
    let (language, text) = (spot.language, spot.text);
    let parent = spot.node(level + 1)?;
    if let Some(body) = (language.supplier)(spot, level) {
        let declared = members(language, body, text).into_iter().map(|(name, _)| name.to_owned());
        return Some(Form::Supplies(if body.kind() == "object" {
            fields(spot, body)?
        } else {
            declared.collect()
        }));
    }
    // Go lets a literal leave any field out.
    let literal = Some(parent).filter(|_| spot.is(level, language.literals) && !language.structural)?;
    fields(spot, literal.child_by_field_name("body").unwrap_or(literal)).map(Form::Supplies)
}

fn call(spot: &Spot, level: usize) -> Option<Form> {
    let (language, text) = (spot.language, spot.text);
    let parent = spot.node(level + 1).filter(|call| spot.is(level, language.callees) && !call.has_error())?;
    let arguments = match parent.child_by_field_name("arguments") {
        Some(list) if list.kind().starts_with("argument") => children(list),
        Some(single) => vec![single],
        None => children(parent).into_iter().skip(1).collect(),
    };
    let keyword = |argument: &Node| {
        let name = argument.child_by_field_name("name").filter(|_| argument.kind() == "keyword_argument")?;
        Some((text_of(name, text).to_owned(), name.start_position().row))
    };
    let keywords: Vec<_> = arguments.iter().filter_map(keyword).collect();
    let spreads = arguments.iter().any(|argument| is_spread(spot, *argument));
    let fills_rest = spreads && language.structural;
    Some(Form::Call(Call {
        positional: arguments.len() - keywords.len() - usize::from(fills_rest),
        keywords,
        spreads: spreads && !fills_rest,
        fills_rest,
        results: (language.results_taken)(spot, level + 1),
    }))
}

fn is_spread(spot: &Spot, node: Node) -> bool {
    listed(spot.language.spreads, node.kind()) || text_of(node, spot.text) == ".."
}

/// The fields of a literal, unless a spread stands for more.
fn fields(spot: &Spot, body: Node) -> Option<Vec<String>> {
    let items = children(body);
    let name = |item: &Node| {
        let key = spot.language.keys.child(*item).or(item.child_by_field_name("name")).unwrap_or(*item);
        words(text_of(key, spot.text)).next_back().map(str::to_owned)
    };
    let complete = !body.has_error() && !items.iter().any(|item| is_spread(spot, *item));
    complete.then(|| items.iter().filter_map(name).collect())
}

/// The type of the literal whose key stands at this level.
fn literal_type(spot: &Spot, key: usize) -> Option<Vec<String>> {
    if spot.kind(key + 2) == "object" {
        return type_path(text_of(spot.node(key + 3)?.child_by_field_name("type")?, spot.text));
    }
    let (level, written) = (key + 2..key + 7)
        .find_map(|level| Some((level, spot.language.literals.child(spot.node(level)?)?)))?;
    let written = text_of(written, spot.text);
    if written.contains("struct {") || written.contains("struct{") {
        return spot
            .outermost()
            .filter(|_| !written.starts_with("map[") || level > key + 3)
            .map(|name| vec![name]);
    }
    // The elements of a slice or a map may leave their type out.
    let written = if level > key + 3 { written.rsplit_once(']')?.1 } else { written };
    let path = type_path(written).filter(|path| path != &["map"])?;
    if path == ["Self"] { spot.owner(level).map(|(_, name)| vec![name]) } else { Some(path) }
}
