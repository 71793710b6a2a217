// Picks among the data of explorer.py. Users' names enter the page only as text nodes.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const chosenSchemes = new Set(data.schemes.filter((s) => s.listed).map((s) => s.name));
const hiddenWorkloads = new Set();
let opened = null; // the label of a workload, and the names of a scheme and a test

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const machine = () => data.machines[byId("machine").selectedIndex];
const runOf = (workload, scheme) => workload.runs.find((run) => run.scheme === scheme);
const measured = () =>
  data.schemes.filter((scheme) => machine().workloads.some((w) => runOf(w, scheme.name)));

function table(headings, rows) {
  const head = make("tr", {}, ...headings.map((text) => make("th", {}, text)));
  const body = rows.map(([name, ...cells]) =>
    make("tr", {}, make("th", {}, name), ...cells.map((cell) => make("td", {}, cell))),
  );
  const whole = make("table", {}, make("thead", {}, head), make("tbody", {}, ...body));
  return make("div", { className: "scroll" }, whole);
}

/** Gives a function that shows one of these figures, with a bar to their common scale. */
function barsFor(figures) {
  const largest = Math.max(1e-9, ...figures.map((figure) => figure?.mean ?? 0));
  return (figure, content = figure?.text ?? "") => {
    const cell = make("div", { className: figure?.text === "failed" ? "bad" : "bar" }, content);
    cell.style.setProperty("--share", `${(100 * Math.max(0, figure?.mean ?? 0)) / largest}%`);
    return cell;
  };
}

function opener(text, place) {
  const onclick = () => {
    opened = place;
    showDetail();
    byId("detail").focus();
  };
  return make("button", { type: "button", onclick }, text);
}

function checkbox(name, checked, onToggle, title = "") {
  const box = make("input", { type: "checkbox", checked, value: name });
  box.onchange = () => {
    onToggle(box.checked);
    showMeans();
  };
  return make("label", { title }, box, name);
}

function showChoices() {
  const toggle = (set, name, present) => (present ? set.add(name) : set.delete(name));
  const group = (legend, boxes) => make("fieldset", {}, make("legend", {}, legend), ...boxes);
  const workloads = machine().workloads.map(({ label }) =>
    checkbox(label, !hiddenWorkloads.has(label), (on) => toggle(hiddenWorkloads, label, !on)),
  );
  byId("workloads").replaceChildren(group("Workloads", workloads));

  const familyOf = (scheme) => (scheme.listed ? scheme.family : "Controls and single steps");
  const schemes = measured().sort((a, b) => b.listed - a.listed);
  const box = ({ name, description }) =>
    checkbox(name, chosenSchemes.has(name), (on) => toggle(chosenSchemes, name, on), description);
  const families = [...new Set(schemes.map(familyOf))];
  byId("schemes").replaceChildren(
    ...families.map((name) => group(name, schemes.filter((s) => familyOf(s) === name).map(box))),
  );
}

function showMeans() {
  const workloads = machine().workloads.filter(({ label }) => !hiddenWorkloads.has(label));
  const schemes = measured().filter(({ name }) => chosenSchemes.has(name));
  const runsOf = ({ name }) => workloads.map((workload) => runOf(workload, name));
  const bar = barsFor(schemes.flatMap(runsOf).map((run) => run?.all.overhead));
  const rows = schemes
    .filter((scheme) => runsOf(scheme).some(Boolean))
    .map((scheme) => {
      const runs = runsOf(scheme);
      const distinct = (key) => [...new Set(runs.filter(Boolean).map((r) => r[key]))].join(", ");
      const means = runs.map((run, n) => {
        const place = { workload: workloads[n].label, scheme: scheme.name };
        const figure = run?.all.overhead;
        return run ? bar(figure, opener(figure?.text ?? "–", place)) : "";
      });
      return [scheme.name, ...means, distinct("stops"), scheme.needs, distinct("baseline")];
    });
  const headings = ["scheme", ...workloads.map((w) => w.label), "stops", "needs", "against"];
  byId("means").replaceChildren(table(headings, rows));
}

function testsOf(run) {
  const tests = [run.all, ...run.tests];
  const bar = barsFor(tests.map((test) => test.overhead));
  const rows = tests.map((test) => [
    opener(test === run.all ? "mean of all" : test.name, { ...opened, test: test.name }),
    bar(test.overhead),
  ]);
  return [make("h4", {}, "Its tests"), table(["test", "overhead, %"], rows)];
}

function stackOf(run, baseline) {
  const runs = [...new Set([baseline, run])].filter(Boolean);
  const testOf = (each) => each.tests.find((test) => test.name === opened.test) ?? each.all;
  const stacks = runs.map((each) => testOf(each).stack);
  const which = testOf(run) === run.all ? "all tests" : opened.test;
  const title = make("h4", {}, `Cycles per instruction, in ${which}`);
  const parts = Object.keys(stacks.at(-1));
  if (parts.length === 0) return [title, make("p", {}, "This result has no CPI stack.")];

  const figure = (mean) => (mean === undefined ? null : { mean, text: mean.toFixed(3) });
  const total = (stack) => Object.values(stack).reduce((sum, part) => sum + part, 0);
  const bar = barsFor(stacks.map((stack) => figure(total(stack))));
  const rows = parts.map((part) => [part, ...stacks.map((stack) => bar(figure(stack[part])))]);
  rows.push(["total", ...stacks.map((stack) => bar(figure(total(stack))))]);
  return [title, table(["part", ...runs.map((each) => each.scheme)], rows)];
}

function profileOf(run, workload) {
  const title = make("h4", {}, "Its profile");
  if (!run.profile) {
    const advice = `There is none below these folders. The command "profile" makes one for
      ${workload.workload} under ${run.scheme}.`;
    return [title, make("p", {}, advice)];
  }
  const functions = (heading, rows) => {
    const bar = barsFor(rows.map(([, figure]) => figure));
    const cells = rows.map(([name, figure]) => [name, bar(figure)]);
    return rows.length ? table(["function", heading], cells) : "";
  };
  return [
    title,
    make("p", {}, `In 1,000 cycles, from ${run.profile.folder}. Holds overlap.`),
    functions("held", run.profile.held),
    functions("bookkeeping", run.profile.bookkeeping),
  ];
}

function showDetail() {
  const workload = opened && machine().workloads.find(({ label }) => label === opened.workload);
  const run = workload && runOf(workload, opened.scheme);
  if (!run) return byId("detail").replaceChildren();
  const section = (id, children) => make("section", { id }, ...children);
  byId("detail").replaceChildren(
    make("h3", {}, `${run.scheme} on ${workload.label}`),
    section("detail-tests", testsOf(run)),
    section("detail-stack", stackOf(run, runOf(workload, run.baseline))),
    section("detail-profile", profileOf(run, workload)),
  );
}

function showAll() {
  showChoices();
  showMeans();
  showDetail();
}

byId("machine").append(...data.machines.map(({ name }) => make("option", {}, name)));
byId("machine").onchange = showAll;
byId("explorer").hidden = false;
showAll();
