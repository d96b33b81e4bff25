//! An editor for the tests, which talks to the server through an in-memory connection.

use ls_types::Uri;
use lsp_server::{Connection, Message, Notification, Request, ResponseError};
use serde_json::{Value, json};
use std::collections::HashMap;
use std::thread::JoinHandle;

pub struct Editor {
    connection: Connection,
    server: JoinHandle<meguru_lsp::Outcome>,
    folder: tempfile::TempDir,
    texts: HashMap<String, String>,
    /// The latest for each URI.
    diagnostics: HashMap<String, Value>,
}

impl Editor {
    /// Writes the files to a new folder, and opens the first.
    pub fn new(files: &[(&str, &str)]) -> Editor {
        Editor::able_to(json!({ "textDocument": { "hover": { "contentFormat": ["markdown", "plaintext"] } } }), files)
    }

    pub fn able_to(capabilities: Value, files: &[(&str, &str)]) -> Editor {
        let (connection, other_end) = Connection::memory();
        let server = std::thread::spawn(|| meguru_lsp::serve_on(other_end));
        let folder = tempfile::Builder::new().prefix("プロジェクト 1").tempdir().unwrap();
        let mut editor = Editor { connection, server, folder, texts: HashMap::new(), diagnostics: HashMap::new() };
        for (name, text) in files {
            editor.write(name, text);
        }
        let root = Uri::from_file_path(editor.folder.path());
        editor.request("initialize", json!({ "capabilities": capabilities, "rootUri": root })).unwrap();
        editor.notify("initialized", json!({}));
        editor.open(files[0].0);
        editor
    }

    pub fn write(&mut self, name: &str, text: &str) {
        let path = self.folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(&path, text)).unwrap();
        self.texts.insert(name.into(), text.into());
    }

    pub fn document(&self, name: &str) -> Value {
        let path = self.folder.path().canonicalize().unwrap().join(name);
        json!({ "textDocument": { "uri": Uri::from_file_path(path), "version": 1, "languageId": "hako" } })
    }

    pub fn notify(&self, method: &str, params: Value) {
        self.connection.sender.send(Notification::new(method.into(), params).into()).unwrap();
    }

    pub fn request(&mut self, method: &str, params: Value) -> Result<Value, ResponseError> {
        self.connection.sender.send(Request::new(1.into(), method.into(), params).into()).unwrap();
        loop {
            match self.connection.receiver.recv().unwrap() {
                Message::Response(response) => return response.response_result,
                Message::Notification(Notification { method, params }) => {
                    assert_eq!(method, "textDocument/publishDiagnostics", "{params}");
                    self.diagnostics.insert(params["uri"].to_string(), params["diagnostics"].clone());
                }
                Message::Request(request) => panic!("the server asked {request:?}"),
            }
        }
    }

    pub fn open(&mut self, name: &str) {
        let mut params = self.document(name);
        params["textDocument"]["text"] = json!(self.texts[name]);
        self.notify("textDocument/didOpen", params);
    }

    pub fn change(&mut self, name: &str, text: &str) {
        let mut params = self.document(name);
        params["contentChanges"] = json!([{ "text": text }]);
        self.texts.insert(name.into(), text.into());
        self.notify("textDocument/didChange", params);
    }

    /// The server publishes what has changed before it answers a request.
    pub fn diagnostics(&mut self, name: &str) -> Vec<Value> {
        let document = self.document(name);
        self.request("textDocument/documentSymbol", document.clone()).unwrap();
        let published = self.diagnostics.get(&document["textDocument"]["uri"].to_string());
        published.and_then(Value::as_array).cloned().unwrap_or_default()
    }

    /// `place` is a piece of the file's text, with `$` for the cursor.
    pub fn ask(&mut self, method: &str, name: &str, place: &str) -> Value {
        let text = &self.texts[name];
        let before = &text[..text.find(&place.replace('$', "")).unwrap() + place.find('$').unwrap()];
        let column = before.rsplit('\n').next().unwrap().encode_utf16().count();
        let mut params = self.document(name);
        params["position"] = json!({ "line": before.matches('\n').count(), "character": column });
        params["context"] = json!({ "includeDeclaration": true, "triggerKind": 1 });
        self.request(&format!("textDocument/{method}"), params).unwrap()
    }

    pub fn exit(mut self) -> meguru_lsp::Outcome {
        self.request("shutdown", Value::Null).unwrap();
        self.notify("textDocument/didSave", Value::Null);
        assert_eq!(self.request("textDocument/hover", json!({})).unwrap_err().code, -32600);
        self.notify("exit", Value::Null);
        self.server.join().unwrap()
    }
}
