//! Writes a preset's files and starts its command.

use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

use super::file::{Base, FileTemplate};
use super::{Inputs, Preset, Template, relative};
use crate::host::child::{Child, Environment};
use crate::host::command_line::CommandLine;
use crate::host::observers::Observers;
use crate::host::scratch::{self, HOME, Scratch, WORK};
use crate::host::{Launch, isolation};

/// Launches one program, time after time, in one scratch folder.
pub(crate) struct Launcher {
    preset: Preset,
    /// Comes first, so that a preset can set a variable that this removes.
    cleared: Environment,
    env: Environment,
    searched: PathBuf,
    private: PathBuf,
    cache: PathBuf,
    timeout: Duration,
    observers: Observers,
}

impl Launcher {
    pub(crate) fn new(
        preset: &Preset,
        launch: &Launch,
        scratch: &Scratch,
        observers: &Observers,
    ) -> Self {
        Self {
            preset: preset.clone(),
            cleared: match preset.is_isolated {
                true => isolation::clean_environment(),
                false => Environment::new(),
            },
            env: scratch.environment(launch),
            searched: scratch.searched(),
            private: scratch.private().to_owned(),
            cache: scratch.cache(),
            timeout: launch.timeouts.operation,
            observers: observers.clone(),
        }
    }

    pub(crate) fn preset(&self) -> &Preset {
        &self.preset
    }

    /// Starts the program. An isolated one finds nothing of the launch before, so search its files
    /// first.
    pub(in crate::host) fn spawn(&self, inputs: &Inputs) -> Result<Child, String> {
        let preset = &self.preset;
        if preset.is_isolated {
            scratch::renew(&self.searched)?;
        }
        let values = self.values(inputs);
        preset
            .files
            .iter()
            .try_for_each(|file| self.write(file, &values))?;

        let origin = preset.origin.as_deref().filter(|_| preset.is_isolated);
        let mut words = Vec::from_iter(preset.words.iter().map(|word| word.text().to_owned()));
        let mut env = self.cleared.clone();
        if let Some(origin) = origin {
            if relative::runs_a_module_of(&words, origin) {
                env.push(("PYTHONPATH".into(), Some(origin.into())));
            }
            words = relative::anchor(&words, origin);
        }
        // What anchoring has changed is a path, whatever braces its folders' names hold.
        let words = words
            .into_iter()
            .zip(&preset.words)
            .map(|(anchored, word)| match word.names().next() {
                Some(_) => Template::parse(&anchored).map(|it| fill(&it, &values)),
                None => Ok(anchored),
            });
        let command = CommandLine::of_words(words.collect::<Result<_, _>>()?)?;
        for (name, value) in &preset.env {
            let path = origin.and_then(|origin| relative::existing(value.text(), origin));
            let value = path.unwrap_or_else(|| fill(value, &values));
            env.push((name.into(), Some(OsString::from(value))));
        }
        env.extend(self.env.iter().cloned());
        let folder = preset.is_isolated.then(|| self.searched.join(WORK));
        Child::spawn(&command, &env, folder.as_deref(), &self.observers)
    }

    fn values(&self, inputs: &Inputs) -> Value {
        let mut values = inputs.values(self.timeout);
        let config = self.preset.config_file().map(|file| self.path(file));
        for (name, path) in [
            ("config", config.unwrap_or_default()),
            ("home", self.searched.join(HOME)),
            ("work", self.searched.join(WORK)),
            ("cache", self.cache.clone()),
        ] {
            values[name] = path.to_string_lossy().into();
        }
        values
    }

    fn path(&self, file: &FileTemplate) -> PathBuf {
        let base = match file.base {
            Base::Home => self.searched.join(HOME),
            Base::Work => self.searched.join(WORK),
            Base::Private => self.private.join("files"),
        };
        base.join(&file.path)
    }

    fn write(&self, file: &FileTemplate, values: &Value) -> Result<(), String> {
        let (path, text) = (self.path(file), file.render(values)?);
        if file.is_script() {
            self.observers.configured(text.clone());
        }
        let write = || {
            if file.is_folder() {
                return scratch::make_folder(&path);
            }
            scratch::make_folder(path.parent().unwrap_or(Path::new("")))?;
            fs::write(&path, text)?;
            // It is a store, and the program is not to blame for the mode that it was given.
            match file.holds_credentials() && file.base != Base::Private {
                true => fs::set_permissions(&path, Permissions::from_mode(0o600)),
                false => Ok(()),
            }
        };
        write().map_err(|cause| format!("cannot write {}: {cause}", path.display()))
    }
}

fn fill(template: &Template, values: &Value) -> String {
    template.fill(|name| match &values[name] {
        Value::String(text) => text.clone(),
        number => number.to_string(),
    })
}
