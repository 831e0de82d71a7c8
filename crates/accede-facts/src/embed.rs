//! Turning a text into a vector with all-MiniLM-L6-v2.

use std::path::Path;

use accede_core::{Context, Error, Result};
use rten::{Model, ModelOptions, Value};
use rten_text::tokenizer::{EncodeOptions, Tokenizer};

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
        path: "onnx/model.onnx",
        sha256: "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
    },
];

pub struct Embedder {
    tokenizer: Tokenizer,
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
        Ok(Self {
            tokenizer: Tokenizer::from_file(tokenizer).context(&doing)?,
            model: ModelOptions::with_all_ops().prepack_weights(prepare).load_file(model).context(&doing)?,
        })
    }

    pub fn embed(&self, text: &str) -> Result<Vector> {
        let text = &text[..text.floor_char_boundary(TOKEN_LIMIT * 16)];
        let options = EncodeOptions { max_chunk_len: Some(TOKEN_LIMIT), overlap: 0 };
        let encoded = self.tokenizer.encode(text, Some(options)).context("split a text into tokens")?;
        let tokens: Vec<i32> = encoded.token_ids().iter().map(|&token| token as i32).collect();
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

pub fn dot(one: &Vector, other: &Vector) -> f32 {
    one.iter().zip(other).map(|(&one, &other)| i32::from(one) * i32::from(other)).sum::<i32>() as f32
}

pub fn length(vector: &Vector) -> f32 {
    dot(vector, vector).sqrt().max(1.0)
}
