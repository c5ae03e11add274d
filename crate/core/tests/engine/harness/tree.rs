//! A session on a scripted model, a virtual clock and a store in memory.

use std::collections::HashSet;
use std::future::Future;
use std::rc::Rc;

use futures::channel::mpsc::UnboundedSender;
use ripieno::{Admission, AgentInfo, Answer, Attempt, Config, Error, HttpEvent, Part, Receipt, Replay};
use ripieno::{Session, Status, Submission, ToolCall};
use serde_json::{Value, json};

use super::{Fault, Pending, Promise, Reply, Request, Running, Step, World, WorldHost, parse, say};

/// The clock jumps to any deadline nearer than this. The idle time-out lies beyond, so gates can stay shut.
const HORIZON_MS: u64 = 24 * 3_600_000;

/// JavaScript's options, on top of a model and five tools.
///
/// The tools do what their arguments say: `reply`, `image`, `fail` or `panic`, once `gate` is open. `shell`
/// needs approval if they say `risky`.
pub fn config(options: &Value) -> Config {
    let mut all = json!({
        "model": {"api": "responses", "name": "scripted", "baseUrl": "http://model.test/v1"},
        "retry": {"idleTimeoutMs": 1000 * HORIZON_MS},
        "tools": {
            "lookup": {"execute": true, "readOnly": true},
            "write": {"execute": true, "readOnly": false},
            "deploy": {"execute": true, "readOnly": false, "needsApproval": true},
            "shell": {"execute": true, "screens": true},
            "unmarked": {"execute": true},
        },
    });
    merge(&mut all, options);
    Config::from_json(&all.to_string()).unwrap().0
}

fn merge(into: &mut Value, from: &Value) {
    match from.as_object().filter(|_| into.is_object()) {
        Some(fields) => fields.iter().for_each(|(key, value)| merge(&mut into[key], value)),
        None => *into = from.clone(),
    }
}

pub struct Tree {
    pub world: Rc<World>,
    pub running: Running,
    /// Those of the next restart.
    pub options: Value,
    pub admit: Box<dyn Fn(&Attempt) -> Admission>,
    pub check_output: fn(&str) -> Result<(), String>,
    pub store_is_stalled: bool,
    /// What the model answers when it is asked to compact.
    pub summary: Step,
    scripts: Vec<(&'static str, Vec<Step>)>,
    open_gates: HashSet<String>,
    stalled_streams: Vec<UnboundedSender<HttpEvent>>,
}

impl Default for Tree {
    fn default() -> Tree {
        Tree::new(json!({}))
    }
}

impl Tree {
    pub fn new(options: Value) -> Tree {
        Tree::on_store(options, &[]).unwrap()
    }

    pub fn with_limits(limits: Value) -> Tree {
        Tree::new(json!({"limits": limits}))
    }

    pub fn on_store(options: Value, lines: &[String]) -> Result<Tree, Error> {
        let world = Rc::new(World::default());
        world.store.replace(lines.to_vec());
        Ok(Tree {
            running: Running::new(Session::restore(config(&options), WorldHost(world.clone()), lines)?),
            world,
            options,
            admit: Box::new(|_| Admission::Allowed(None)),
            check_output: |_| Ok(()),
            store_is_stalled: false,
            summary: say("A summary."),
            scripts: Vec::new(),
            open_gates: HashSet::new(),
            stalled_streams: Vec::new(),
        })
    }

    /// The responses of the agent at `path`, or for `*` of any other sub-agent. One with no script says
    /// `<path> is done.`
    pub fn script(mut self, path: &'static str, steps: impl IntoIterator<Item = Step>) -> Tree {
        self.scripts.push((path, steps.into_iter().collect()));
        self
    }

    pub fn root(self, steps: impl IntoIterator<Item = Step>) -> Tree {
        self.script("/root", steps)
    }

    pub fn session(&self) -> Session {
        self.running.session.clone()
    }

    /// Lets time pass until only a gate, an approval or the user could move things on.
    pub fn settle(&mut self) {
        self.pass_until(self.world.now() + HORIZON_MS);
    }

    pub fn pass(&mut self, ms: u64) {
        let until = self.world.now() + ms;
        self.pass_until(until);
        self.world.advance_to(until);
    }

    fn pass_until(&mut self, until: u64) {
        for _ in 0..1_000_000 {
            self.running.poll();
            self.world.forget_cancelled();
            let (now, pending) = (self.world.now(), self.world.pending.borrow());
            let ready_at = |(index, pending)| Some((self.ready_at(pending)?.max(now), index));
            let next = pending.iter().enumerate().filter_map(ready_at).min();
            drop(pending);
            let Some((time, index)) = next.filter(|(time, _)| *time <= until) else { return };
            let pending = self.world.pending.borrow_mut().remove(index);
            self.complete(pending);
            self.world.advance_to(time);
        }
        panic!("the session never came to rest");
    }

    pub fn open(&mut self, gate: &str) {
        self.open_gates.insert(gate.into());
        self.settle();
    }

    /// Gives the root input, and lets the run go as far as it can.
    pub fn start(&mut self, text: &str) -> Promise<Result<Answer, Error>> {
        let run = Promise::new(self.session().run(text.into()));
        self.settle();
        run
    }

    #[track_caller]
    pub fn finish<T>(&mut self, mut promise: Promise<T>) -> T {
        self.settle();
        let Some(answer) = promise.take() else { panic!("no answer came: {:#?}", self.session().state()) };
        answer
    }

    #[track_caller]
    pub fn wait_for<T>(&mut self, future: impl Future<Output = T> + 'static) -> T {
        self.finish(Promise::new(future))
    }

    /// The text of a run that must succeed.
    #[track_caller]
    pub fn run(&mut self, text: &str) -> String {
        self.wait_for(self.session().run(text.into())).unwrap().text.to_string()
    }

    #[track_caller]
    pub fn run_to_failure(&mut self, text: &str) -> Error {
        self.wait_for(self.session().run(text.into())).unwrap_err()
    }

    #[track_caller]
    pub fn resume(&mut self) -> String {
        self.wait_for(self.session().resume()).unwrap().text.to_string()
    }

    /// Queues an op, without letting the session take it yet.
    pub fn send(&self, agent: &str, op: Value) -> Promise<Result<Receipt, Error>> {
        Promise::new(
            self.session().submit(agent, Submission::from_json(&json!({"op": op}).to_string()).unwrap()),
        )
    }

    #[track_caller]
    pub fn try_submit(&mut self, agent: &str, op: Value) -> Result<Receipt, Error> {
        self.finish(self.send(agent, op))
    }

    #[track_caller]
    pub fn submit(&mut self, agent: &str, op: Value) -> Receipt {
        self.try_submit(agent, op).unwrap()
    }

    /// Answers the oldest approval.
    #[track_caller]
    pub fn decide(&mut self, decision: &str) {
        let id = self.session().state().approvals[0].id.to_string();
        self.submit("/root", json!({"type": "exec_approval", "id": id, "decision": decision}));
    }

    pub fn stop(&mut self) {
        self.wait_for(self.session().stop("/root")).unwrap();
    }

    /// Kills the session, and restores another from its store.
    pub fn restart(&mut self) {
        self.running.kill();
        let (host, lines) = (WorldHost(self.world.clone()), self.store());
        self.running = Running::new(Session::restore(config(&self.options), host, &lines).unwrap());
        self.settle();
    }

    fn step_for(&self, request: &Request) -> Step {
        let Attempt { agent, step, compaction, .. } = &request.attempt;
        let script = |path: &str| self.scripts.iter().find(|(own, _)| *own == path);
        match script(agent).or(script("*").filter(|_| &**agent != "/root")) {
            _ if *compaction => self.summary.clone(),
            Some((_, steps)) => steps.get(*step as usize).cloned().unwrap_or_else(|| {
                panic!("{agent} has no step {step} for {:#?}", request.input);
            }),
            None => say("{agent} is done."),
        }
    }

    fn ready_at(&self, pending: &Pending) -> Option<u64> {
        let is_open = |gate: Option<&str>| gate.is_none_or(|gate| self.open_gates.contains(gate));
        match pending {
            Pending::Fetch(request, _) => {
                let step = self.step_for(request);
                is_open(step.gate)
                    .then(|| self.world.now() - self.world.elapsed() + request.at + step.delay_ms)
            }
            Pending::Tool(call, _) => is_open(parse(call.arguments.source())["gate"].as_str()).then_some(0),
            Pending::Append(..) => (!self.store_is_stalled).then_some(0),
            other => Some(other.deadline().unwrap_or(0)),
        }
    }

    fn complete(&mut self, pending: Pending) {
        match pending {
            Pending::Admit(attempt, done) => drop(done.send((self.admit)(&attempt))),
            Pending::Fetch(request, stream) => self.respond(&request, stream),
            Pending::Screen(call, done) => drop(done.send(Ok(call.arguments.source().contains("risky")))),
            Pending::Tool(call, done) => drop(run_tool(&call).map(|output| done.send(output))),
            Pending::CheckOutput(output, done) => drop(done.send((self.check_output)(output.source()))),
            Pending::Append(lines, stored, done) => drop(done.send(self.world.append(lines, stored))),
            Pending::Timer(_, done) => done.send(()).unwrap(),
        }
    }

    fn respond(&mut self, request: &Request, stream: UnboundedSender<HttpEvent>) {
        let Step { mut reply, faults, .. } = self.step_for(request);
        reply.text = reply.text.map(|text| text.replace("{agent}", &request.attempt.agent));
        let key = |request: &Request| (request.attempt.step, request.attempt.compaction);
        let attempts =
            self.requests(&request.attempt.agent).iter().filter(|own| key(own) == key(request)).count();
        let events = match faults.get(attempts - 1) {
            None => reply.stream(),
            Some(Fault::Status(status, message)) => Reply::refusal(*status, message, &[]),
            Some(Fault::RateLimit(seconds)) => {
                Reply::refusal(429, "Slow down", &[("retry-after", &seconds.to_string())])
            }
            Some(Fault::Overflow) => Reply::refusal(400, "This exceeds the context window", &[]),
            Some(Fault::Unreachable(why)) => vec![HttpEvent::Failed(why.to_string())],
            Some(fault @ (Fault::Cut | Fault::Stall)) => {
                self.stalled_streams.extend(matches!(fault, Fault::Stall).then(|| stream.clone()));
                let mut events = reply.stream();
                events.pop();
                events
            }
        };
        events.into_iter().for_each(|event| stream.unbounded_send(event).unwrap());
    }
}

/// What happened.
impl Tree {
    pub fn requests(&self, agent: &str) -> Vec<Rc<Request>> {
        self.world
            .requests
            .borrow()
            .iter()
            .filter(|request| &*request.attempt.agent == agent)
            .cloned()
            .collect()
    }

    #[track_caller]
    pub fn last_request(&self, agent: &str) -> Rc<Request> {
        self.requests(agent).pop().expect("that agent sent no request")
    }

    pub fn request_count(&self) -> usize {
        self.world.requests.borrow().len()
    }

    /// The tool outputs in the agent's last request.
    #[track_caller]
    pub fn outputs(&self, agent: &str) -> Vec<String> {
        self.last_request(agent).outputs().into_iter().map(String::from).collect()
    }

    /// The last of them, as JSON.
    #[track_caller]
    pub fn last_output(&self, agent: &str) -> Value {
        parse(self.outputs(agent).last().unwrap())
    }

    /// The names of the host's tools that were started, in order.
    pub fn tools_run(&self) -> Vec<String> {
        self.world.tool_calls.borrow().iter().map(|call| call.name.to_string()).collect()
    }

    /// For each request and tool call that is under way, its agent.
    pub fn in_flight(&self) -> Vec<String> {
        self.world.pending.borrow().iter().filter_map(Pending::agent).map(String::from).collect()
    }

    pub fn store(&self) -> Vec<String> {
        self.world.store.borrow().clone()
    }

    /// The stored events of that type.
    pub fn events(&self, kind: &str) -> Vec<Value> {
        let lines = self.session().journal();
        let events = lines.iter().flat_map(|line| parse(line)["events"].as_array().unwrap().clone());
        events.filter(|event| event["type"] == kind).collect()
    }

    /// The agent of each stored event of that type.
    pub fn agents_with(&self, kind: &str) -> Vec<String> {
        self.events(kind).iter().map(|event| event["agent"].as_str().unwrap().into()).collect()
    }

    #[track_caller]
    pub fn agent(&self, path: &str) -> AgentInfo {
        self.session().state().agents.into_iter().find(|agent| &*agent.path == path).expect("no such agent")
    }

    #[track_caller]
    pub fn status(&self, path: &str) -> Status {
        self.agent(path).status
    }
}

/// `None` stands for a panic.
fn run_tool(call: &ToolCall) -> Option<Result<Vec<Part>, String>> {
    let arguments = parse(call.arguments.source());
    if let Some(error) = arguments["fail"].as_str() {
        return Some(Err(error.into()));
    }
    let text = Part::Text { text: arguments["reply"].as_str().unwrap_or("Done.").into() };
    let image = arguments["image"]
        .as_str()
        .map(|data| Part::Image { data: data.into(), media_type: "image/png".into() });
    arguments["panic"].is_null().then(|| Ok([text].into_iter().chain(image).collect()))
}

/// Every story also proves that each of its requests was valid, and that the store can rebuild it.
impl Drop for Tree {
    fn drop(&mut self) {
        self.world.listener.take();
        if std::thread::panicking() {
            return;
        }
        let mut replay = Replay::default();
        replay.load(&self.store().join("\n")).unwrap();
        for request in self.world.requests.borrow().iter() {
            request.assert_valid_history();
            assert_eq!(replay.request(request.seq).unwrap().body.source(), request.body);
        }
    }
}
