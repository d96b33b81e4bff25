//! The loop that takes the editor's messages and answers them.

use crate::Outcome;
use crate::completion::complete;
use crate::diagnostics::{Changes, Diagnostics};
use crate::hover::{Inferred, hover};
use crate::navigation::{definitions, references};
use crate::position::range;
use crate::symbols::symbols;
use crate::workspace::{Document, Workspace, path_of};
use ls_types::notification::{self, Notification as _};
use ls_types::request::{self, Request as _};
use ls_types::*;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use meguru_syntax::{FileId, Span};
use serde_json::{Value, from_value, json};
use std::cell::OnceCell;
use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

const INTERNAL_ERROR: &str = "internal error in Meguru: the language server's log has the details";

#[derive(Default)]
struct Server {
    workspace: Workspace,
    diagnostics: Diagnostics,
    changes: Option<Changes>,
    /// By entry file. Inference costs much more than checking, so it is kept until something changes.
    inferred: HashMap<PathBuf, OnceCell<Inferred>>,
}

pub fn run(connection: &Connection) -> Outcome {
    let mut server = Server::default();
    server.workspace.folders = initialize(connection)?;
    for message in &connection.receiver {
        match message {
            Message::Request(request) if connection.handle_shutdown(&request)? => return Ok(()),
            Message::Request(request) => {
                server.publish(connection)?;
                connection.sender.send(server.respond(request).into())?;
            }
            Message::Notification(notification) if notification.method == notification::Exit::METHOD => break,
            Message::Notification(notification) => {
                if let Err(error) = server.note(notification) {
                    show_error(connection, format!("a notification is malformed: {error}"))?;
                }
            }
            Message::Response(_) => {}
        }
        // Edits that arrive together are checked once.
        if connection.receiver.is_empty() {
            server.publish(connection)?;
        }
    }
    Err("the editor left without shutting the server down".into())
}

/// Gives the editor's folders.
fn initialize(connection: &Connection) -> Result<Vec<PathBuf>, lsp_server::ProtocolError> {
    let (id, params) = connection.initialize_start()?;
    let capabilities = json!({
        "textDocumentSync": { "openClose": true, "change": TextDocumentSyncKind::FULL, "save": true },
        "hoverProvider": true,
        "definitionProvider": true,
        "referencesProvider": true,
        "completionProvider": { "triggerCharacters": [".", ":"] },
        "documentSymbolProvider": true,
        "documentFormattingProvider": true,
    });
    let about = json!({ "name": "meguru", "version": env!("CARGO_PKG_VERSION") });
    connection.initialize_finish(id, json!({ "capabilities": capabilities, "serverInfo": about }))?;
    let folders = params["workspaceFolders"].as_array().into_iter().flatten().map(|folder| &folder["uri"]);
    let uris = folders.chain([&params["rootUri"]]).filter_map(|uri| from_value(uri.clone()).ok());
    let mut paths: Vec<PathBuf> = uris.map(|uri| path_of(&uri)).collect();
    paths.dedup();
    Ok(paths)
}

fn notify<N: notification::Notification>(connection: &Connection, params: N::Params) -> Outcome {
    Ok(connection.sender.send(Notification::new(N::METHOD.into(), params).into())?)
}

fn show_error(connection: &Connection, message: String) -> Outcome {
    notify::<notification::ShowMessage>(connection, ShowMessageParams { typ: MessageType::ERROR, message })
}

fn answer<R: request::Request>(params: Value, work: impl FnOnce(R::Params) -> R::Result) -> serde_json::Result<Value> {
    serde_json::to_value(work(from_value(params)?))
}

impl Server {
    fn changes(&mut self) -> &mut Changes {
        self.inferred.clear();
        self.changes.get_or_insert_default()
    }

    fn set_text(&mut self, document: Document, text: String) {
        let path = path_of(&document.uri);
        self.changes().documents.insert(path.clone());
        self.workspace.texts.insert(path.clone(), text);
        self.workspace.open.insert(path, document);
    }

    fn note(&mut self, Notification { method, params }: Notification) -> serde_json::Result<()> {
        match method.as_str() {
            notification::DidOpenTextDocument::METHOD => {
                let opened = from_value::<DidOpenTextDocumentParams>(params)?.text_document;
                self.changes().on_disk |= !path_of(&opened.uri).exists();
                self.set_text(Document { uri: opened.uri, version: opened.version }, opened.text);
            }
            notification::DidChangeTextDocument::METHOD => {
                let DidChangeTextDocumentParams { text_document, mut content_changes } = from_value(params)?;
                if let Some(last) = content_changes.pop() {
                    self.set_text(Document { uri: text_document.uri, version: text_document.version }, last.text);
                }
            }
            notification::DidCloseTextDocument::METHOD => {
                let path = path_of(&from_value::<DidCloseTextDocumentParams>(params)?.text_document.uri);
                self.workspace.texts.remove(&path);
                self.workspace.open.remove(&path);
                self.changes().documents.insert(path);
            }
            notification::DidSaveTextDocument::METHOD | notification::DidChangeWatchedFiles::METHOD => {
                self.changes().on_disk = true;
            }
            _ => {}
        }
        Ok(())
    }

    fn publish(&mut self, connection: &Connection) -> Outcome {
        let Some(changes) = self.changes.take() else { return Ok(()) };
        // A fault of the compiler on half-typed code must not end the editor's session.
        match catch_unwind(AssertUnwindSafe(|| self.diagnostics.update(&self.workspace, &changes))) {
            Ok(news) => {
                news.into_iter().try_for_each(|news| notify::<notification::PublishDiagnostics>(connection, news))
            }
            Err(_) => show_error(connection, INTERNAL_ERROR.into()),
        }
    }

    fn respond(&mut self, Request { id, method, params }: Request) -> Response {
        let (code, message) = match catch_unwind(AssertUnwindSafe(|| self.dispatch(&method, params))) {
            Ok(Some(Ok(result))) => return Response::new_ok(id, result),
            Ok(Some(Err(error))) => (ErrorCode::InvalidParams, error.to_string()),
            Ok(None) => (ErrorCode::MethodNotFound, format!("`{method}` is not supported")),
            Err(_) => (ErrorCode::InternalError, INTERNAL_ERROR.into()),
        };
        Response::new_err(id, code as i32, message)
    }

    fn dispatch(&mut self, method: &str, params: Value) -> Option<serde_json::Result<Value>> {
        let Server { workspace, diagnostics, inferred, .. } = self;
        let entry_of =
            |at: &TextDocumentPositionParams| diagnostics.entry_of(&path_of(&at.text_document.uri)).to_owned();
        Some(match method {
            request::HoverRequest::METHOD => answer::<request::HoverRequest>(params, |params| {
                let at = params.text_document_position_params;
                let inferred = inferred.entry(entry_of(&at)).or_default();
                workspace.analyse(&entry_of(&at), |analysis| hover(analysis, analysis.cursor(&at)?, inferred))
            }),
            request::GotoDefinition::METHOD => answer::<request::GotoDefinition>(params, |params| {
                let at = params.text_document_position_params;
                workspace.analyse(&entry_of(&at), |analysis| Some(definitions(analysis, analysis.cursor(&at)?).into()))
            }),
            request::References::METHOD => answer::<request::References>(params, |params| {
                references(workspace, &entry_of(&params.text_document_position), &params)
            }),
            request::Completion::METHOD => answer::<request::Completion>(params, |params| {
                let at = params.text_document_position;
                complete(workspace, &entry_of(&at), &at).map(Into::into)
            }),
            request::DocumentSymbolRequest::METHOD => answer::<request::DocumentSymbolRequest>(params, |params| {
                Some(symbols(&workspace.source(&path_of(&params.text_document.uri))?).into())
            }),
            // A file with syntax errors is left alone.
            request::Formatting::METHOD => answer::<request::Formatting>(params, |params| {
                let file = workspace.source(&path_of(&params.text_document.uri))?;
                let whole = range(&file, Span::new(FileId::default(), 0..file.text.len()));
                let formatted = meguru_syntax::format(&file.text).ok()?;
                Some(Vec::from_iter((formatted != file.text).then(|| TextEdit::new(whole, formatted))))
            }),
            _ => return None,
        })
    }
}
