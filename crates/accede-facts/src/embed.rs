//! Turning a text into a vector with all-MiniLM-L6-v2, in its 8-bit form.

use std::collections::HashMap;
use std::path::Path;

use accede_core::{Context, Error, Result};
use rten::{Model, ModelOptions, Value};
use rten_text::models::{Model as _, WordPiece};
use rten_text::normalizers::{self, BertOptions, Normalizer};
use rten_text::pre_tokenizers::{self, PreTokenizer};

pub const DIMENSIONS: usize = 384;
/// The model was trained on texts of this many tokens.
const TOKEN_LIMIT: usize = 256;

/// A unit vector, scaled so that its largest part fills a byte.
pub type Vector = [i8; DIMENSIONS];

/// A file that a model's folder must hold.
pub struct ModelFile {
    pub path: &'static str,
    /// Of the copy at the model hub.
    pub sha256: &'static str,
}

pub const MODEL_FILES: [ModelFile; 2] = [
    ModelFile {
        path: "tokenizer.json",
        sha256: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
    },
    ModelFile {
        path: "onnx/model_quantized.onnx",
        sha256: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    },
];

#[derive(serde::Deserialize)]
struct TokenizerFile {
    model: Vocabulary,
}

#[derive(serde::Deserialize)]
struct Vocabulary {
    vocab: HashMap<String, u32>,
}

pub struct Embedder {
    /// rten's whole `Tokenizer` cannot move between threads, as a server needs. Its parts can.
    pieces: WordPiece,
    model: Model,
}

impl Embedder {
    pub fn is_in(folder: &Path) -> bool {
        MODEL_FILES.iter().all(|file| folder.join(file.path).is_file())
    }

    /// `prepare` makes loading slower and each text faster.
    pub fn load(folder: &Path, prepare: bool) -> Result<Self> {
        let [tokenizer, model] = MODEL_FILES.map(|file| folder.join(file.path));
        let doing = format!("load the model in {}", folder.display());
        let tokenizer: TokenizerFile =
            serde_json::from_slice(&std::fs::read(tokenizer).context(&doing)?).context(&doing)?;
        Ok(Self {
            pieces: WordPiece::from_vocab(tokenizer.model.vocab, Default::default()),
            model: ModelOptions::with_all_ops().prepack_weights(prepare).load_file(model).context(&doing)?,
        })
    }

    fn tokens(&self, text: &str) -> Result<Vec<i32>, Box<dyn std::error::Error>> {
        let normalizer = normalizers::Bert::new(BertOptions { lowercase: true, strip_accents: true });
        let (text, _) = normalizer.normalize(&text[..text.floor_char_boundary(TOKEN_LIMIT * 16)])?;
        let mut tokens = vec![self.pieces.get_token_id("[CLS]").ok_or("no [CLS] token")?];
        for word in pre_tokenizers::Bert::new().pre_tokenize(&text)? {
            tokens.extend(self.pieces.encode(word)?);
        }
        tokens.truncate(TOKEN_LIMIT - 1);
        tokens.push(self.pieces.get_token_id("[SEP]").ok_or("no [SEP] token")?);
        Ok(tokens.into_iter().map(u32::cast_signed).collect())
    }

    pub fn embed(&self, text: &str) -> Result<Vector> {
        let tokens = self.tokens(text).context("split a text into tokens")?;
        let length = tokens.len();
        let mut inputs = Vec::new();
        for (name, data) in
            [("input_ids", tokens), ("attention_mask", vec![1; length]), ("token_type_ids", vec![0; length])]
        {
            let value = Value::from_shape([1, length], data).context("run the model")?;
            inputs.push((self.model.node_id(name).context("run the model")?, value.into()));
        }
        let output = self.model.node_id("last_hidden_state").context("run the model")?;
        let [states] = self.model.run_n(inputs, [output], None).context("run the model")?;
        let ([_, _, width], states) = states.into_shape_vec::<f32, 3>().context("run the model")?;
        if width != DIMENSIONS {
            return Err(Error::input(
                "bad-model",
                format!("the model gives {width} numbers a token, not {DIMENSIONS}"),
            ));
        }
        let mut sum = [0_f32; DIMENSIONS];
        for token in states.chunks_exact(DIMENSIONS) {
            sum.iter_mut().zip(token).for_each(|(total, part)| *total += part);
        }
        let largest = sum.iter().fold(f32::MIN_POSITIVE, |largest, part| largest.max(part.abs()));
        Ok(sum.map(|part| (part / largest * 127.0).round() as i8))
    }
}

/// Whether a folder holds a model that works.
pub fn check_model(folder: &Path) -> Result<()> {
    Embedder::load(folder, false)?.embed("").map(drop)
}

pub fn dot(one: &Vector, other: &Vector) -> f32 {
    one.iter().zip(other).map(|(&one, &other)| i32::from(one) * i32::from(other)).sum::<i32>() as f32
}

pub fn length(vector: &Vector) -> f32 {
    dot(vector, vector).sqrt().max(1.0)
}
