'use strict';

// Whatever comes from the data enters the page as a text node, through `make`.

const kUnits = { speed: 'cycles', size: 'bytes', length: 'instructions' };
const kHues = 6;

// ---- The data

/** Names the columns of the rows that quality_page.cpp writes, and follows their references. */
function unpack(packed) {
  const { texts, setups } = packed;
  const lines = packed.lines.map(([text, cycles, note]) => ({ text, cycles, note: texts[note] }));
  const codes = packed.codes.map(
    ([numbers, cycles, worst, bytes, dataBytes, literals, instructions, emptySlots, measured, calls, veneerCycles, trouble]) => ({
      lines: () => numbers.map(number => lines[number]),
      cycles, worst, bytes, dataBytes, literals, instructions, emptySlots, measured, calls, veneerCycles, trouble: texts[trouble],
    }));
  const spaces = packed.spaces.map(([length, bound, instructions, constants, hasAllSmall]) => (
    { length, bound, instructions: texts[instructions], constants: texts[constants], hasAllSmall }));
  const units = packed.units.map(([input, setup, command, core]) => (
    { input: texts[input], setup: setups[setup], command: texts[command], core: texts[core] }));
  const version = number => (
    { of: functions[number >> 1], isNew: number % 2 === 1, code: functions[number >> 1][number % 2 ? 'rewrite' : 'code'] });
  const functions = packed.functions.map(
    ([name, unit, kernel, status, remark, code, rewrite, alignment, cost, improved, best, bestVersion, veneers, marks,
      exhausted, source]) => ({
      ...units[unit], name: texts[name], status: texts[status], remark: texts[remark],
      code: codes[code], rewrite: codes[rewrite], alignment: texts[alignment], cost, improved, best, veneers,
      source: texts[source], misses: [],
      gap: best > 0 ? cost / best - 1 : 0,
      isMeasured: marks & 1, isCutShort: marks & 2, gainsDataTiming: marks & 4, isUnconfirmed: marks & 8,
      resultsDiffer: packed.kernels[kernel][0], exhausted: exhausted.map(number => spaces[number]),
      bestVersion: () => version(bestVersion), versions: () => packed.kernels[kernel][1].map(version),
    }));
  for (const miss of packed.misses) {
    miss.cases = miss.cases.map(one => ({ ...one, of: functions[one.function] }));
    miss.text = () => miss.report.map(line => texts[line]).join('\n');
    for (const one of miss.cases) one.of.misses.push(miss);
  }
  for (const change of packed.against?.changes ?? []) [change.before, change.after] = [codes[change.before], codes[change.after]];
  return { ...packed, functions };
}

const data = unpack(JSON.parse(document.getElementById('data').textContent));
const distinct = items => [...new Set(items)];
const sum = (items, get) => items.reduce((total, item) => total + get(item), 0);
const greatest = (items, get) => items.reduce((most, item) => Math.max(most, get(item)), 0);
const compilers = distinct(data.setups.map(setup => setup.compiler));
const goals = Object.keys(kUnits).filter(goal => data.setups.some(setup => setup.goal === goal));

const targets = distinct(data.setups.map(setup => setup.target));

// ---- The view

/**
 * All that the reader has chosen. It is kept in the page's address, as in `#goal=size&functions.filter=crc`, so that
 * links, reloading and Back give the same view.
 */
const view = {
  read() {
    this.values = new URLSearchParams(location.hash.slice(1));
    this.lastTyped = null;
  },
  get(key) { return this.values.get(key); },
  /** The one of `choices` that a key names, or null. */
  choice(key, choices) { return choices.includes(this.get(key)) ? this.get(key) : null; },
  /** Each change is a value, a list of them, or null. */
  address(changes) {
    const values = new URLSearchParams(this.values);
    for (const [key, value] of Object.entries(changes)) {
      values.delete(key);
      for (const one of [value ?? []].flat()) values.append(key, one);
    }
    return `#${values}`;
  },
  /** What is typed into one field makes one step of the history. */
  change(changes, typedInto = null) {
    history[typedInto && typedInto === this.lastTyped ? 'replaceState' : 'pushState'](null, '', this.address(changes));
    this.read();
    this.lastTyped = typedInto;
  },
};

/** What the bar at the top has chosen. Null stands for all. */
const chosen = {
  get goal() { return view.choice('goal', goals) ?? goals[0]; },
  get target() { return view.choice('target', targets); },
  get compiler() { return view.choice('compiler', compilers); },
};
const isInScope = name => (chosen.target ?? name.target) === name.target && (chosen.compiler ?? name.compiler) === name.compiler;
const isChosen = name => name.goal === chosen.goal && isInScope(name);

// ---- Words and elements

const numbers = new Intl.NumberFormat('en', { maximumFractionDigits: 1 });
const amount = value => numbers.format(value);
const percent = fraction => `${(100 * fraction).toFixed(1)}%`;
const counted = (count, noun) => `${amount(count)} ${count === 1 ? noun.slice(0, -1) : noun}`;
const compilerName = compiler => compiler || 'as given';
const author = setup => `${compilerName(setup.compiler)} ${setup.flags}`.trim();
const authorOf = version => author(version.of.setup) + (version.isNew ? ' + whittle' : '');
const hueOf = compiler => `--hue: var(--hue${compilers.indexOf(compiler) % kHues})`;
const element = id => document.getElementById(id);

/** `selector` is a tag, with any classes after it. Children may be nested lists, and those that are false are left out. */
function make(selector, properties, ...children) {
  const [tag, ...classes] = selector.split('.');
  const made = Object.assign(document.createElement(tag), properties);
  if (classes.length > 0) made.className = classes.join(' ');
  return fill(made, children);
}

function fill(parent, ...children) {
  parent.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child) parent.append(child);
  }
  return parent;
}

const growth = fraction => make(fraction > 0 ? 'span.bad' : fraction < 0 ? 'span.good' : 'span', {}, (fraction > 0 ? '+' : '') + percent(fraction));

/** `parts` are fractions of the whole width; any after the first are drawn paler. */
function bar(compiler, parts, label, title = '') {
  return make('div.bar', { style: hueOf(compiler), title },
    parts.map((part, i) => make(i === 0 ? 'i' : 'i.rest', { style: `width: calc((100% - 4.5em) * ${part})` })),
    make('span', {}, label));
}

// ---- Tables

const textColumn = (title, value, show = value) => ({ title, value, show, kind: 'text' });
const wordColumn = (title, value, show = value) => ({ title, value, show, kind: 'word' });
const numberColumn = (title, value, show = row => amount(value(row))) => ({ title, value, show, kind: 'number' });
const nameColumn = (title, value) => textColumn(title, value, row => make('code', {}, value(row)));

/**
 * Sorts and filters all rows, but only makes elements for one page of them. A row with a `detail` opens on a click, and
 * `keyOf` names it in the address. The table's own keys there start with `name`.
 */
class Grid {
  constructor(parent, name, { columns, rows, sortBy, pageSize, detail, keyOf }) {
    Object.assign(this, { name, columns: columns.filter(Boolean), sortBy, pageSize, detail, keyOf });
    this.rows = rows.map(row => ({ row, texts: [] }));
    const filter = make('input', {
      type: 'search', placeholder: 'Filter by words', ariaLabel: 'Filter', autocomplete: 'off', value: this.get('filter') ?? '',
      oninput: () => this.change({ filter: filter.value || null, page: null }, name),
    });
    this.buttons = [['Previous', -1], ['Next', 1]].map(([title, step]) => (
      make('button', { onclick: () => this.turn(step) }, title)));
    this.count = make('span.faint.count', { role: 'status' });
    this.headings = this.columns.map(column => make(`th.${column.kind}`, {},
      make('button', { onclick: () => this.sort(column) }, column.title)));
    this.body = make('tbody');
    fill(parent, make('div.controls', {}, filter, make('span.tabs', {}, this.buttons), this.count),
      make('div.scroller', {}, make('table.grid', {}, make('thead', {}, make('tr', {}, this.headings)), this.body)));
    this.show();
  }

  get(key) { return view.get(`${this.name}.${key}`); }

  record(changes, typedInto) {
    view.change(Object.fromEntries(Object.entries(changes).map(([key, value]) => [`${this.name}.${key}`, value])), typedInto);
  }

  change(changes, typedInto) {
    this.record(changes, typedInto);
    this.show();
  }

  sort(column) {
    const isDescending = column === this.order ? !this.isDescending : column.kind === 'number';
    this.change({ order: (isDescending ? '-' : '') + column.title, page: null });
  }

  turn(step) {
    this.change({ page: this.page + step > 1 ? this.page + step : null });
    // A button that is disabled would lose the focus.
    if (this.buttons[step > 0 ? 1 : 0].disabled) this.buttons[step > 0 ? 0 : 1].focus();
  }

  /** What a cell shows, in lower case. */
  textOf(entry, column) {
    const shown = () => {
      const content = column.show(entry.row) || '';
      return typeof content === 'string' ? content : make('div', {}, content).textContent;
    };
    return entry.texts[this.columns.indexOf(column)] ??= shown().toLowerCase();
  }

  selected() {
    const words = (this.get('filter') ?? '').toLowerCase().split(/\s+/).filter(Boolean);
    const entries = this.rows.filter(entry => words.every(word => this.columns.some(column => this.textOf(entry, column).includes(word))));
    const columnOf = order => this.columns.find(column => column.title === order?.replace(/^-/, ''));
    // Under another goal, the column that was chosen may be gone.
    const order = columnOf(this.get('order')) ? this.get('order') : `-${this.sortBy}`;
    this.isDescending = order.startsWith('-');
    this.order = columnOf(order);
    if (this.order) {
      const { value, kind } = this.order;
      const compare = kind === 'number' ? (a, b) => a - b : new Intl.Collator('en', { numeric: true }).compare;
      const isBlank = entry => this.textOf(entry, this.order) === '';
      entries.sort((a, b) => isBlank(a) - isBlank(b) || (this.isDescending ? -1 : 1) * compare(value(a.row), value(b.row)));
    }
    return entries.map(({ row }) => row);
  }

  show() {
    const all = this.selected();
    const pages = Math.max(1, Math.ceil(all.length / this.pageSize));
    this.page = Math.min(pages, Math.max(1, parseInt(this.get('page'), 10) || 1));
    const first = (this.page - 1) * this.pageSize;
    const rows = all.slice(first, first + this.pageSize);
    this.columns.forEach((column, i) => {
      this.headings[i].ariaSort = column === this.order ? (this.isDescending ? 'descending' : 'ascending') : null;
    });
    fill(this.body, rows.map(row => this.lines(row)));
    fill(this.count, all.length === 0 ? 'none' : `${amount(first + 1)} to ${amount(first + rows.length)} of ${amount(all.length)}`);
    this.buttons.forEach((button, i) => Object.assign(button, { hidden: pages === 1, disabled: this.page === [1, pages][i] }));
  }

  /** A row, and its detail if that is open. */
  lines(row) {
    const line = make('tr', {}, this.columns.map(column => make(`td.${column.kind}`, {}, column.show(row))));
    if (!this.detail) return line;
    const key = this.keyOf(row);
    const opened = () => view.values.getAll(`${this.name}.open`);
    const detail = () => make('tr.detail', {}, make('td', { colSpan: this.columns.length }, this.detail(row)));
    const toggle = () => {
      const isOpen = line.ariaExpanded === 'true';
      this.record({ open: [...opened().filter(other => other !== key), ...(isOpen ? [] : [key])] });
      line.ariaExpanded = String(!isOpen);
      if (isOpen) line.nextSibling.remove();
      else line.after(detail());
    };
    const move = step => {
      const lines = [...this.body.children].filter(other => other.matches('.opens'));
      lines[lines.indexOf(line) + step]?.focus();
    };
    const onkeydown = event => {
      const action = { Enter: toggle, ' ': toggle, ArrowDown: () => move(1), ArrowUp: () => move(-1) }[event.key];
      if (action) event.preventDefault();
      action?.();
    };
    const isOpen = opened().includes(key);
    Object.assign(line, { className: 'opens', tabIndex: 0, ariaExpanded: String(isOpen), onclick: toggle, onkeydown });
    return [line, isOpen && detail()];
  }
}

// ---- One function

function costsOf(code) {
  const worst = code.worst > Math.ceil(code.cycles) ? ` (${code.worst} at worst)` : '';
  return [
    code.cycles > 0 && `${counted(code.cycles, 'cycles')} modelled${worst}`,
    code.calls > 0 && `${amount(code.measured)} measured`,
    counted(code.bytes, 'bytes') + (code.dataBytes > 0 ? ` (${amount(code.dataBytes)} of them data)` : ''), counted(code.instructions, 'instructions'),
  ].filter(Boolean).join(', ');
}

/** Pairs the lines of two listings as `alignment` says, with lines that go beside those that come. */
function pairLines(left, right, alignment) {
  const pairs = [];
  let [i, j] = [0, 0];
  for (const run of alignment.match(/=|[-+]+/g) ?? []) {
    const olds = left.slice(i, i += run.replaceAll('+', '').length);
    const news = right.slice(j, j += run.replaceAll('-', '').length);
    for (let k = 0; k < Math.max(olds.length, news.length); k++) pairs.push([olds[k], news[k], run !== '=']);
  }
  return pairs;
}

/** The text of a line, with the operands marked in which it differs from a line with the same mnemonic. */
function marked(line, other) {
  const [own, others] = [line, other].map(({ text }) => text.split(/([\s,()[\]{}]+)/));
  return own.map((part, i) => (part === others[i] || i % 2 === 1 || !part ? part : make('mark', {}, part)));
}

/** Each side is a title and its code. With only one, there is no alignment. */
function listings(sides, alignment) {
  const cell = (line, mark, other) => make(line && mark ? `td.${mark}` : 'td', {}, line && make('div.line', {},
    make('span', { title: 'cycles' }, line.cycles > 0 && String(line.cycles)),
    make('span', {}, other && !mark ? marked(line, other) : line.text), make('span', {}, line.note)));
  const [left, right] = sides.map(([, code]) => code.lines());
  const rows = right ? pairLines(left, right, alignment).map(([a, b, differs]) => [cell(a, differs && 'gone', b), cell(b, differs && 'new', a)])
    : left.map(line => cell(line));
  return make('table.listing', {},
    make('tr', {}, sides.map(([title, code]) => make('th', {}, title, make('span.faint', {}, costsOf(code))))),
    rows.map(cells => make('tr', {}, cells)),
    sides.some(([, code]) => code.literals.length > 0) &&
      make('tr', {}, sides.map(([, code]) => make('td.faint', {}, code.literals.map(literal => make('div', {}, literal))))));
}

function bugReporter(miss) {
  const text = make('pre.bug', { hidden: true, tabIndex: 0 }, miss.text());
  const outcome = make('span.faint', { role: 'status' }, miss.heading);
  const onclick = async () => {
    text.hidden = false;
    getSelection().selectAllChildren(text);
    const advice = miss.folder ? '' : ' For a reduced test, run whittle report with --misses.';
    try {
      await navigator.clipboard.writeText(text.textContent);
      fill(outcome, `Copied.${advice}`);
    } catch {
      fill(outcome, `The browser keeps this page from the clipboard. The text is selected below.${advice}`);
    }
  };
  return [make('div.controls', {}, make('button.copy', { onclick }, 'Copy as a bug report'), outcome), text];
}

function exhaustedSpace({ length, bound, instructions, constants, hasAllSmall }, goal) {
  const size = list => list.split(' ').filter(Boolean).length;
  return make('details', {},
    make('summary', {}, `Exhausted: nothing better up to length ${length}, return and copies aside, from ` +
      `${counted(size(instructions), 'instructions')} and ${counted(size(constants), 'constants')}` +
      `${hasAllSmall ? ' besides every small immediate' : ''}.`),
    make('p.faint', {}, `At any length, the lower bound in that space is ${counted(bound, kUnits[goal])}: `, make('code', {}, `${instructions}; ${constants}`)));
}

function findingsOn(fn) {
  const verdicts = {
    changed: make('span.good', {}, `Proved equivalent, by ${fn.remark}.`),
    unchanged: `whittle found nothing better${fn.remark && `: ${fn.remark}`}.`,
    skipped: `whittle left it as it is: ${fn.remark}.`,
    measured: 'It was only measured.',
  };
  return [
    verdicts[fn.status],
    ...fn.exhausted.map(space => exhaustedSpace(space, fn.setup.goal)),
    fn.isCutShort && 'The budget ended the search, so better code may exist.',
    fn.gainsDataTiming && 'The new code gains an instruction whose timing depends on data.',
    fn.isUnconfirmed && 'The gain in cycles rests on a timing that no source confirms.',
    fn.veneers > 0 && `It has ${counted(fn.veneers, 'calls')} through an interworking veneer.`,
    fn.code.veneerCycles > 0 && `${amount(fn.code.veneerCycles)} of its measured cycles are spent in veneers.`,
    fn.code.trouble && `Its benchmark was not run: ${fn.code.trouble}.`,
  ].filter(Boolean).map(finding => make('li', {}, finding));
}

function rankingOf(fn) {
  const versions = fn.versions().filter(({ code }) => code.calls > 0);
  const slowest = greatest(versions, ({ code }) => code.measured);
  return versions.length > 0 && make('div', {},
    make('h3', {}, `Measured cycles, over ${counted(versions[0].code.calls, 'calls')}`),
    make('table', { style: 'width: 100%' }, versions.map(version => make('tr', {},
      make('td', {}, version.of === fn ? make('b', {}, authorOf(version)) : authorOf(version)),
      make('td.faint', {}, counted(version.code.bytes, 'bytes')),
      make('td', { style: 'width: 45%' }, bar(version.of.setup.compiler, [version.code.measured / slowest], amount(version.code.measured)))))),
    versions.length > 1 && (fn.resultsDiffer ? make('p.bad', {}, 'Their results differ; see Problems.') : make('p.faint', {}, 'All give the same results.')));
}

const keyOfFunction = fn => `${fn.name} ${fn.input} ${fn.setup.target} ${author(fn.setup)}`;

/** It offers a bug report for each of `misses`. */
function functionDetail(fn, misses = fn.misses) {
  const best = fn.bestVersion();
  return [
    fn.source && make('pre.source', { tabIndex: 0 }, fn.source),
    listings([[author(fn.setup), fn.code], fn.rewrite && ['whittle', fn.rewrite]].filter(Boolean), fn.alignment),
    best.of !== fn && make('details', {}, make('summary', {}, `The best known comes from ${authorOf(best)}`), listings([[authorOf(best), best.code]])),
    make('div.findings', {},
      make('div', {}, make('h3', {}, 'What is known'), make('ul', {}, findingsOn(fn)),
        fn.command && make('p.faint', {}, make('code.command', {}, fn.command)), misses.map(bugReporter)),
      rankingOf(fn)),
  ];
}

// ---- The sections

function showTiles(setups, functions) {
  const tile = (figure, words, style = '') => make('div.tile', { style }, make('b', { style: 'color: var(--hue, inherit)' }, figure), words);
  const kMostCompilers = 4;
  const names = distinct(setups.map(author));
  const slots = sum(setups, setup => setup.slots);
  const veneers = sum(setups, setup => setup.veneers);
  fill(element('tiles'),
    names.length <= kMostCompilers && names.map(name => {
      const own = functions.filter(fn => author(fn.setup) === name && fn.best > 0);
      const gap = Math.expm1(sum(own, fn => Math.log1p(fn.gap)) / own.length);
      const where = distinct(own.map(fn => fn.setup.target));
      return own.length > 0 && tile(`+${percent(gap)}`, `${kUnits[chosen.goal]} over the best known, for ${name.replace(' -', '\u00a0\u2011')} on ` +
        (where.length > 1 ? `${where.length} targets` : where[0]), hueOf(own[0].setup.compiler));
    }),
    data.effort.some(Boolean) && tile(amount(sum(setups, setup => setup.changed)), `of ${counted(functions.length, 'functions')} have a better version that is proved equivalent`),
    slots > 0 && tile(amount(sum(setups, setup => setup.empty_slots)), `of ${amount(slots)} delay slots are empty, and ${amount(sum(setups, setup => setup.empty_slots_after))} after whittle`),
    veneers > 0 && tile(amount(veneers), 'calls go through an interworking veneer'));
}

const failuresOf = setup => (setup.failed > 0 ? `; ${setup.failed} of ${counted(setup.units, 'units')} failed` : '');

function showChart(setups, functions) {
  const widest = greatest(setups, setup => setup.gap ?? 0) || 1;
  const cores = new Map(functions.map(fn => [fn.setup.target, fn.core]));
  fill(element('chart-note'), `How many more ${kUnits[chosen.goal]} each compiler's code takes, as a geometric mean. ` +
    'The solid part is what whittle\'s proved rewrites of that code win back; the pale part takes another compiler or other flags.');
  fill(element('chart'), distinct(setups.map(setup => setup.target)).map(target => make('div', {},
    make('h3', {}, target, make('span.faint', {}, cores.get(target))),
    make('div.bars', {}, setups.filter(setup => setup.target === target).map(setup => {
      if (setup.gap === null) return [make('span', {}, author(setup)), make('span.faint', {}, `no score${failuresOf(setup)}`)];
      const left = Math.min(setup.gap, Math.max(0, (1 + setup.gap) * (1 - setup.saving) - 1));
      return [make('span', {}, author(setup)), bar(setup.compiler, [(setup.gap - left) / widest, left / widest], `+${percent(setup.gap)}`,
        `${setup.at_best} of ${setup.functions} functions are at the best known${failuresOf(setup)}`)];
    })))));
}

/** The mnemonics that go in one case of a miss, and those that come. */
const patternOf = ({ got, wanted }) => [
  got && make('del', {}, make('code', {}, got)), got && wanted && ' \u2192 ', wanted && make('ins', {}, make('code', {}, wanted))];

const keyOfMiss = miss => `${compilerName(miss.compiler)} ${miss.heading} ${miss.pass ?? ''}`.trim();

function missDetail(miss) {
  const cases = make('div');
  new Grid(cases, keyOfMiss(miss), {
    rows: miss.cases, pageSize: 8, detail: one => functionDetail(one.of, []), keyOf: one => keyOfFunction(one.of),
    columns: [
      nameColumn('Function', one => one.of.name), wordColumn('Target', one => one.of.setup.target), wordColumn('Flags', one => one.of.setup.flags),
      textColumn('Goes, and comes', one => `${one.got} ${one.wanted}`, patternOf), numberColumn('Cost', one => one.cost),
    ],
  });
  return [bugReporter(miss), functionDetail(miss.cases[0].of, []), miss.cases.length > 1 && [make('h3', {}, 'All cases'), cases]];
}

function showMisses() {
  const rows = data.misses.map(miss => ({ ...miss, cases: miss.cases.filter(({ of }) => isChosen(of.setup)) }))
    .filter(miss => miss.cases.length > 0).map(miss => ({ ...miss, cost: sum(miss.cases, one => one.cost) }));
  const most = greatest(rows, miss => miss.cost);
  const targetsOf = miss => distinct(miss.cases.map(({ of }) => of.setup.target));
  const costTitle = { speed: 'Modelled cycles lost', size: 'Bytes lost', length: 'Instructions lost' }[chosen.goal];
  new Grid(element('miss-table'), 'misses', {
    rows, sortBy: costTitle, pageSize: 12, detail: missDetail, keyOf: keyOfMiss,
    columns: [
      textColumn('Miss', miss => miss.heading),
      wordColumn('Compiler', miss => compilerName(miss.compiler)),
      textColumn('Example', miss => miss.cases[0].of.name, ({ cases: [one] }) => [make('code', {}, `${one.of.name} `), patternOf(one)]),
      wordColumn('Targets', miss => (targetsOf(miss).length > 1 ? counted(targetsOf(miss).length, 'targets') : targetsOf(miss)[0])),
      numberColumn('Cases', miss => miss.cases.length),
      numberColumn(costTitle, miss => miss.cost, miss => make('div', { style: 'width: 150px' }, bar(miss.compiler, [miss.cost / most], amount(miss.cost)))),
    ],
  });
}

/** How a setup's functions divide into those at the best known and those ever further from it. */
function spreadOf(setup, functions) {
  const bands = [[0, 'at the best'], [0.1, 'within 10%'], [0.25, 'within 25%'], [0.5, 'within 50%'], [Infinity, 'further away']];
  const counts = bands.map(() => 0);
  for (const fn of functions) {
    if (fn.setup === setup) counts[bands.findIndex(([limit]) => fn.gap <= limit)]++;
  }
  return make('div.spread', { style: hueOf(setup.compiler), title: bands.map(([, words], i) => `${counts[i]} ${words}`).join(', ') },
    counts.map((count, i) => make('i', { style: `flex: ${count}; opacity: ${[0.12, 0.35, 0.55, 0.75, 1][i]}` })));
}

function showSetups(setups, functions) {
  new Grid(element('setup-table'), 'totals', {
    rows: setups, pageSize: 40,
    columns: [
      wordColumn('Target', setup => setup.target), wordColumn('Compiler', author),
      numberColumn('Functions', setup => setup.functions), numberColumn('At the best', setup => setup.at_best),
      wordColumn('Near to far', setup => String(setup.functions - setup.at_best), setup => spreadOf(setup, functions)),
      numberColumn('Above the best', setup => setup.gap, setup => setup.gap !== null && `+${percent(setup.gap)}`),
      numberColumn('Rewritten', setup => setup.changed), numberColumn('Left alone', setup => setup.skipped),
      numberColumn('whittle saves', setup => setup.saving, setup => setup.saving !== null && percent(setup.saving)),
      setups.some(setup => setup.failed > 0) &&
        numberColumn('Failed units', setup => setup.failed, setup => setup.failed > 0 && `${setup.failed} of ${setup.units}`),
      numberColumn('Empty delay slots', setup => setup.empty_slots, setup => setup.slots > 0 && `${setup.empty_slots} of ${setup.slots}`),
      setups.some(setup => setup.veneers > 0) && numberColumn('Veneers', setup => setup.veneers),
    ],
  });
}

function showFunctions(functions) {
  const unit = kUnits[chosen.goal];
  const figure = (value, fn) => (value > 0 ? amount(value) + (fn.isMeasured || chosen.goal !== 'speed' ? '' : '*') : '');
  const statusOf = fn => (fn.resultsDiffer ? 'results differ' : { changed: 'rewritten', skipped: 'left alone' }[fn.status] ?? fn.status);
  new Grid(element('function-table'), 'functions', {
    rows: functions, sortBy: 'Above the best', pageSize: 25, detail: functionDetail, keyOf: keyOfFunction,
    columns: [
      nameColumn('Function', fn => fn.name), textColumn('Input', fn => fn.input),
      wordColumn('Target', fn => fn.setup.target), wordColumn('Compiler', fn => author(fn.setup)),
      numberColumn(`Its ${unit}${chosen.goal === 'speed' ? ' (*\u00a0modelled)' : ''}`, fn => fn.cost, fn => figure(fn.cost, fn)),
      numberColumn('After whittle', fn => fn.improved, fn => fn.rewrite && figure(fn.improved, fn)),
      numberColumn('Best known', fn => fn.best, fn => figure(fn.best, fn)),
      numberColumn('Above the best', fn => fn.gap, fn => fn.best > 0 && `+${percent(fn.gap)}`),
      functions.some(fn => fn.code.emptySlots > 0) && numberColumn('Empty slots', fn => fn.code.emptySlots, fn => fn.code.emptySlots > 0 && String(fn.code.emptySlots)),
      functions.some(fn => fn.veneers > 0) && numberColumn('Veneers', fn => fn.veneers),
      wordColumn('Status', statusOf, fn => make(fn.resultsDiffer ? 'span.bad' : 'span', {}, statusOf(fn))),
    ],
  });
}

/** What went wrong comes first, and what was only left out last. */
const problems = [
  ...[...data.problems].sort((a, b) => (a.kind === 'not run') - (b.kind === 'not run')),
  ...data.functions.filter(fn => fn.status === 'skipped').map(
    fn => ({ ...fn.setup, kind: 'skipped', input: fn.input, function: fn.name, message: fn.remark })),
];

function showProblems() {
  new Grid(element('problem-table'), 'problems', {
    rows: problems.filter(isInScope), pageSize: 10,
    columns: [
      wordColumn('Kind', problem => problem.kind), textColumn('Input', problem => problem.input),
      nameColumn('Function', problem => problem.function), wordColumn('Target', problem => problem.target),
      wordColumn('Compiler', author), wordColumn('Goal', problem => problem.goal), textColumn('Message', problem => problem.message),
    ],
  });
}

function showComparison({ setups, changes }) {
  const sideOf = pair => pair.after ?? pair.before;
  const side = (title, key) => textColumn(title, pair => (pair[key] ? `${author(pair[key])} ${pair[key].compiler_version}` : 'none'),
    pair => (pair[key] ? [author(pair[key]), make('div.faint', {}, pair[key].compiler_version)] : 'none'));
  const cost = (title, key) => numberColumn(title, change => change[key] ?? 0, change => change[key] > 0 && counted(change[key], kUnits[change.goal]));
  const growthOf = change => (change.before && change.after ? change.new_cost / change.old_cost - 1 : 0);
  new Grid(element('pair-table'), 'pairs', {
    rows: setups.filter(pair => isInScope(sideOf(pair))), sortBy: 'Change', pageSize: 25,
    columns: [
      wordColumn('Target', pair => sideOf(pair).target), wordColumn('Cost', pair => kUnits[sideOf(pair).goal]), side('Before', 'before'), side('Now', 'after'),
      numberColumn('Change', pair => pair.growth, pair => growth(pair.growth)),
      ...['Compared', 'Won', 'Lost', 'Came', 'Went'].map(title => numberColumn(title, pair => pair[title.toLowerCase()])),
    ],
  });
  new Grid(element('change-table'), 'changes', {
    rows: changes.filter(isInScope), sortBy: 'Change', pageSize: 15,
    keyOf: change => `${change.function} ${change.input} ${change.target} ${author(change)} ${change.goal}`,
    detail: change => listings([['Before', change.before], ['Now', change.after]].filter(([, code]) => code), change.alignment),
    columns: [
      nameColumn('Function', change => change.function), textColumn('Input', change => change.input),
      wordColumn('Target', change => change.target), wordColumn('Compiler', author), wordColumn('Outcome', change => change.change),
      cost('Before', 'old_cost'), cost('Now', 'new_cost'),
      numberColumn('Change', growthOf, change => growthOf(change) !== 0 && growth(growthOf(change))),
    ],
  });
}

function showChosen() {
  const setups = data.setups.filter(isChosen);
  const functions = data.functions.filter(fn => isChosen(fn.setup));
  goals.forEach((goal, i) => { element('goals').children[i].ariaPressed = String(goal === chosen.goal); });
  element('target').selectedIndex = targets.indexOf(chosen.target) + 1;
  element('compiler').selectedIndex = compilers.indexOf(chosen.compiler) + 1;
  if (data.against) showComparison(data.against);
  showTiles(setups, functions);
  showChart(setups, functions);
  showMisses();
  showSetups(setups, functions);
  showFunctions(functions);
  showProblems();
}

/** Filters, orders and open rows stay, but each table goes back to its first page. */
function choose(choice) {
  const pages = [...view.values.keys()].filter(key => key.endsWith('.page')).map(key => [key, null]);
  view.change({ ...Object.fromEntries(pages), ...choice });
  showChosen();
}

function showSection() {
  [...document.querySelectorAll('section')].find(({ id }) => id === view.get('section'))?.scrollIntoView();
}

function followAddress() {
  view.read();
  showChosen();
}

function showAlerts() {
  const alert = (kind, text) => make(`p.alert.${kind}`, {}, text);
  const failed = data.problems.filter(problem => ['failed', 'timed out', 'crashed'].includes(problem.kind)).length;
  const kMostBreaches = 5;
  fill(element('alerts'),
    data.against?.breaches.slice(0, kMostBreaches).map(breach => alert('bad', `Fails: ${breach}.`)),
    data.against?.passes && alert('good', 'Passes: nothing is past its threshold.'),
    data.against?.warnings.map(warning => alert('warning', `Warning: ${warning}.`)),
    data.functions.some(fn => fn.resultsDiffer) && alert('bad', 'Some versions of a function give different results on the same data; see Problems.'),
    failed > 0 && alert('warning', `${counted(failed, 'units')} failed; see Problems.`),
    data.pending.length > 0 && alert('warning', `The job is not finished: it has ${counted(data.pending.length, 'units')} to go.`));
}

function showFrame() {
  const kernels = distinct(data.functions.map(fn => `${fn.input}\n${fn.name}`));
  const releases = distinct(data.setups.filter(setup => setup.compiler).map(
    setup => `${setup.compiler} ${setup.compiler_version.match(/\d+\.\d+/)?.[0] ?? ''}`.trim()));
  const made = `whittle ${data.whittle.join(', ')}` + (data.effort.some(Boolean) ? ` at effort ${data.effort.join(', ')}` : ', measuring only');
  fill(element('scope'), `${counted(kernels.length, 'functions')} on ${counted(targets.length, 'targets')}`,
    compilers.some(Boolean) && `, compiled by ${new Intl.ListFormat('en').format(releases)}`, `. Made by ${made}.`);
  fill(element('tools'), [made, ...distinct(data.setups.map(setup => setup.compiler_version))].map(line => make('div', {}, line)));
  for (const [key, names] of [['target', targets], ['compiler', compilers]]) {
    const select = fill(element(key), [`All ${key}s`, ...names.map(compilerName)].map(name => make('option', {}, name)));
    select.onchange = () => choose({ [key]: names[select.selectedIndex - 1] ?? null });
  }
  fill(element('goals'), goals.map(goal => make('button', { onclick: () => choose({ goal }) },
    `${goal[0].toUpperCase()}${goal.slice(1)} (${kUnits[goal]})`)));
  element('against').hidden = !data.against;
  element('misses').hidden = data.misses.length === 0;
  element('problems').hidden = problems.length === 0;
  fill(element('links'), [...document.querySelectorAll('section:not([hidden])')].map(section => make('a', {
    href: `#section=${section.id}`,
    onclick: event => {
      event.preventDefault();
      view.change({ section: section.id });
      showSection();
      Object.assign(section, { tabIndex: -1 }).focus({ preventScroll: true });
    },
  }, section.id[0].toUpperCase() + section.id.slice(1))));
}

showAlerts();
showFrame();
followAddress();
showSection();
addEventListener('popstate', followAddress);
