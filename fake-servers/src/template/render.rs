//! Turns a template and its values into bytes.

use std::borrow::Cow;

use super::{Form, Piece, Template, form::json_escape};

const MAX_BYTES: usize = 64 << 20;
/// Neither a letter nor white space, so that it can't join a credential or be trimmed.
const FILLER: u8 = b'#';
/// The names whose values are JSON text already, and stand in JSON text as they are.
const JSON_NAMES: [&str; 2] = ["id", "progress-token"];

/// Gives the value of a placeholder's name.
pub type Lookup<'a> = dyn Fn(&str) -> Option<Cow<'a, str>> + 'a;

/// Which parts of a template are escaped for a JSON string.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Escape {
    /// None: the template is plain text.
    Nothing,
    /// The values but `${id}` and `${progress-token}`: the template is JSON text.
    Values,
    /// All but `${bytes}`: the template is the inside of one JSON string.
    Everything,
}

/// Why a template can't be rendered.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RenderError {
    /// A placeholder has no value.
    #[error("`${{{0}}}` has no value")]
    Missing(String),
    /// The text would be too large.
    #[error("a template expands to more than {} MiB", MAX_BYTES >> 20)]
    TooLarge,
}

impl Template {
    /// Fills in the placeholders.
    pub fn render(&self, values: &Lookup<'_>, escape: Escape) -> Result<Vec<u8>, RenderError> {
        let mut out = Vec::new();
        self.write(&mut out, values, escape, 0)?;
        Ok(out)
    }

    fn write(
        &self,
        out: &mut Vec<u8>,
        values: &Lookup<'_>,
        escape: Escape,
        round: usize,
    ) -> Result<(), RenderError> {
        let value = |name: &str| values(name).ok_or_else(|| RenderError::Missing(name.to_owned()));
        let escapes_values = escape != Escape::Nothing;
        for piece in &self.0 {
            match piece {
                Piece::Text(text) => append(out, text.as_bytes(), escape == Escape::Everything),
                Piece::Bytes(bytes) => out.extend(bytes),
                Piece::Fill(size) => out.resize(grown(out, *size, 1)?, FILLER),
                Piece::Value(name, forms) => {
                    let is_json = escape == Escape::Values && JSON_NAMES.contains(&name.as_str());
                    let escaped = escapes_values && !is_json;
                    append(out, &spell(value(name)?.as_bytes(), forms)?, escaped);
                }
                Piece::With(forms, body) => {
                    let mut inner = Vec::new();
                    body.write(&mut inner, values, Escape::Nothing, round)?;
                    append(out, &spell(&inner, forms)?, escapes_values);
                }
                Piece::Spellings(name, bits) => {
                    let raw = value(name)?;
                    let spellings = [raw.as_bytes(), &Form::Percent.apply(raw.as_bytes())];
                    for bit in 0..*bits {
                        append(out, spellings[(round >> bit) & 1], escapes_values);
                    }
                }
                Piece::Repeat(0, _) => {}
                Piece::Repeat(count, body) => {
                    let start = out.len();
                    body.write(out, values, escape, 0)?;
                    let first = start..out.len();
                    grown(out, first.len(), count - 1)?;
                    let varies = body.varies_by_round();
                    for round in (1..*count).take_while(|_| !first.is_empty()) {
                        if varies {
                            body.write(out, values, escape, round)?;
                        } else {
                            out.extend_from_within(first.clone());
                        }
                    }
                }
            }
            grown(out, 0, 0)?;
        }
        Ok(())
    }

    fn varies_by_round(&self) -> bool {
        let mut varies = false;
        self.visit(&mut |piece| varies |= matches!(piece, Piece::Spellings(..)));
        varies
    }
}

/// The length of `out` after `times` more runs of `size` bytes, if that is within the limit.
fn grown(out: &[u8], size: usize, times: usize) -> Result<usize, RenderError> {
    let length = out.len().saturating_add(size.saturating_mul(times));
    (length <= MAX_BYTES)
        .then_some(length)
        .ok_or(RenderError::TooLarge)
}

fn spell<'a>(bytes: &'a [u8], forms: &[Form]) -> Result<Cow<'a, [u8]>, RenderError> {
    forms.iter().try_fold(Cow::from(bytes), |bytes, form| {
        let spelled = form.apply(&bytes);
        grown(&spelled, 0, 0)?;
        Ok(spelled.into())
    })
}

fn append(out: &mut Vec<u8>, bytes: &[u8], escaped: bool) {
    if escaped {
        json_escape(out, bytes);
    } else {
        out.extend(bytes);
    }
}
