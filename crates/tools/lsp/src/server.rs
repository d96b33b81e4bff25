//! The loop that takes the editor's messages and answers them.

use crate::Outcome;
use crate::completion::complete;
use crate::diagnostics::{Changes, Diagnostics};
use crate::hover::{Inferred, hover};
use crate::navigation::{definitions, references};
use crate::position::range;
use crate::symbols::symbols;
use crate::workspace::{Document, Workspace, file_of};
use ls_types::notification::Notification as _;
use ls_types::request::Request as _;
use ls_types::{notification, request, *};
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use meguru_base::{FileId, Span};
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
    shows_markdown: bool,
    /// By entry file. Inference costs much more than checking, so it is kept until something changes.
    inferred: HashMap<PathBuf, OnceCell<Inferred>>,
}

pub fn run(connection: &Connection) -> Outcome {
    let mut server = Server::default();
    server.introduce(&initialize(connection)?);
    for message in &connection.receiver {
        match message {
            Message::Request(request) if request.method == request::Shutdown::METHOD => {
                connection.sender.send(Response::new_ok(request.id, ()).into())?;
                return await_exit(connection);
            }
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

/// After `shutdown` the protocol has each request refused, and each notification but `exit` dropped.
fn await_exit(connection: &Connection) -> Outcome {
    for message in &connection.receiver {
        match message {
            Message::Request(Request { id, .. }) => {
                let refusal =
                    Response::new_err(id, ErrorCode::InvalidRequest as i32, "the server has shut down".into());
                connection.sender.send(refusal.into())?;
            }
            Message::Notification(notification) if notification.method == notification::Exit::METHOD => break,
            Message::Notification(_) | Message::Response(_) => {}
        }
    }
    Ok(())
}

/// Gives what the editor says of itself.
fn initialize(connection: &Connection) -> Result<Value, lsp_server::ProtocolError> {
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
    Ok(params)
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
    fn introduce(&mut self, editor: &Value) {
        let folders = editor["workspaceFolders"].as_array().into_iter().flatten().map(|folder| &folder["uri"]);
        let uris = folders.chain([&editor["rootUri"]]).filter_map(|uri| from_value(uri.clone()).ok());
        self.workspace.folders = uris.filter_map(|uri| file_of(&uri)).collect();
        self.workspace.folders.dedup();
        let formats = editor["capabilities"]["textDocument"]["hover"]["contentFormat"].as_array();
        self.shows_markdown =
            formats.and_then(|formats| formats.first()).is_some_and(|preferred| preferred == "markdown");
    }

    fn changes(&mut self) -> &mut Changes {
        self.inferred.clear();
        self.changes.get_or_insert_default()
    }

    fn set_text(&mut self, document: Document, text: String) {
        let path = self.workspace.set_text(document, text);
        self.changes().documents.insert(path);
    }

    fn note(&mut self, Notification { method, params }: Notification) -> serde_json::Result<()> {
        match method.as_str() {
            notification::DidOpenTextDocument::METHOD => {
                let opened = from_value::<DidOpenTextDocumentParams>(params)?.text_document;
                self.changes().on_disk |= file_of(&opened.uri).is_some_and(|file| !file.exists());
                self.set_text(Document { uri: opened.uri, version: opened.version }, opened.text);
            }
            notification::DidChangeTextDocument::METHOD => {
                let DidChangeTextDocumentParams { text_document, mut content_changes } = from_value(params)?;
                if let Some(last) = content_changes.pop() {
                    self.set_text(Document { uri: text_document.uri, version: text_document.version }, last.text);
                }
            }
            notification::DidCloseTextDocument::METHOD => {
                let path = self.workspace.close(from_value::<DidCloseTextDocumentParams>(params)?.text_document.uri);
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
                for of_file in news {
                    notify::<notification::PublishDiagnostics>(connection, of_file)?;
                }
                Ok(())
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
        let Server { workspace, diagnostics, inferred, shows_markdown, .. } = self;
        let entry_of = |at: &TextDocumentPositionParams| {
            diagnostics.entry_of(&workspace.path_of(&at.text_document.uri)).to_owned()
        };
        Some(match method {
            request::HoverRequest::METHOD => answer::<request::HoverRequest>(params, |params| {
                let at = params.text_document_position_params;
                let inferred = inferred.entry(entry_of(&at)).or_default();
                workspace.analyse(&entry_of(&at), |analysis| {
                    hover(analysis, analysis.cursor(&at)?, inferred, *shows_markdown)
                })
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
                Some(symbols(&workspace.source(&workspace.path_of(&params.text_document.uri))?).into())
            }),
            // A file with syntax errors is left alone.
            request::Formatting::METHOD => answer::<request::Formatting>(params, |params| {
                let file = workspace.source(&workspace.path_of(&params.text_document.uri))?;
                let whole = range(&file, Span::new(FileId::default(), 0..file.text.len()));
                let formatted = meguru_syntax::format(&file.text).ok()?;
                Some(Vec::from_iter((formatted != file.text).then(|| TextEdit::new(whole, formatted))))
            }),
            _ => return None,
        })
    }
}
