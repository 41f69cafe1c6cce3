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
    ([numbers, cycles, worst, bytes, instructions, emptySlots, measured, calls, veneerCycles, trouble]) => ({
      lines: () => numbers.map(number => lines[number]),
      cycles, worst, bytes, instructions, emptySlots, measured, calls, veneerCycles, trouble: texts[trouble],
    }));
  const spaces = packed.spaces.map(([length, bound, instructions, constants, hasAllSmall]) => (
    { length, bound, instructions: texts[instructions], constants: texts[constants], hasAllSmall }));
  const units = packed.units.map(([input, setup, command, core, source]) => ({
    input: texts[input], setup: setups[setup], command: texts[command], core: texts[core],
    source: packed.sources[source].map(([text, isFunction]) => ({ text, isFunction })),
  }));
  const version = number => (
    { of: functions[number >> 1], isNew: number % 2 === 1, code: functions[number >> 1][number % 2 ? 'rewrite' : 'code'] });
  const functions = packed.functions.map(
    ([name, unit, kernel, status, remark, code, rewrite, alignment, cost, improved, best, bestVersion, veneers, marks,
      exhausted, pieces]) => ({
      ...units[unit], name: texts[name], status: texts[status], remark: texts[remark],
      code: codes[code], rewrite: codes[rewrite], alignment: texts[alignment], cost, improved, best, veneers, pieces,
      gap: best > 0 ? cost / best - 1 : 0,
      isMeasured: marks & 1, isCutShort: marks & 2, gainsDataTiming: marks & 4, isUnconfirmed: marks & 8,
      resultsDiffer: packed.kernels[kernel][0], exhausted: exhausted.map(number => spaces[number]),
      bestVersion: () => version(bestVersion), versions: () => packed.kernels[kernel][1].map(version),
    }));
  for (const miss of packed.misses) miss.cases = miss.cases.map(one => ({ ...one, of: functions[one.function] }));
  for (const change of packed.against?.changes ?? []) [change.before, change.after] = [codes[change.before], codes[change.after]];
  return { ...packed, functions };
}

const data = unpack(JSON.parse(document.getElementById('data').textContent));
const distinct = items => [...new Set(items)];
const sum = (items, get) => items.reduce((total, item) => total + get(item), 0);
const greatest = (items, get) => items.reduce((most, item) => Math.max(most, get(item)), 0);
const compilers = distinct(data.setups.map(setup => setup.compiler));
const goals = Object.keys(kUnits).filter(goal => data.setups.some(setup => setup.goal === goal));

/** What the bar at the top has chosen. Null stands for all. */
const chosen = { goal: goals[0], target: null, compiler: null };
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

/** Sorts and filters all rows, but only makes elements for one page of them. A row with a `detail` opens on a click. */
class Grid {
  constructor(parent, { columns, rows, sortBy, pageSize, detail }) {
    Object.assign(this, { columns: columns.filter(Boolean), pageSize, detail, words: [], isDescending: true });
    this.order = this.columns.find(column => column.title === sortBy);
    const texts = this.columns.filter(column => column.kind !== 'number');
    this.rows = rows.map(row => ({ row, text: texts.map(column => column.value(row)).join(' ').toLowerCase() }));
    const filter = make('input', {
      type: 'search', placeholder: 'Filter by words', ariaLabel: 'Filter',
      oninput: () => this.change({ words: filter.value.toLowerCase().split(/\s+/) }),
    });
    this.pager = make('span.tabs');
    this.count = make('span.faint.count');
    this.table = make('table.grid');
    fill(parent, make('div.controls', {}, filter, this.pager, this.count), make('div.scroller', {}, this.table));
    this.change({});
  }

  change(state) {
    Object.assign(this, state);
    this.shown = this.rows.filter(({ text }) => this.words.every(word => text.includes(word))).map(({ row }) => row);
    if (this.order) {
      const { value, kind } = this.order;
      const compare = kind === 'number' ? (a, b) => a - b : new Intl.Collator('en', { numeric: true }).compare;
      this.shown.sort((a, b) => (this.isDescending ? -1 : 1) * compare(value(a), value(b)));
    }
    this.turnTo(0);
  }

  turnTo(page) {
    const first = page * this.pageSize;
    const rows = this.shown.slice(first, first + this.pageSize);
    const total = this.shown.length;
    fill(this.table, make('thead', {}, make('tr', {}, this.columns.map(column => this.heading(column)))),
      make('tbody', {}, rows.map(row => this.line(row))));
    fill(this.count, total === 0 ? 'none' : `${amount(first + 1)} to ${amount(first + rows.length)} of ${amount(total)}`);
    fill(this.pager, total > this.pageSize && [
      make('button', { disabled: page === 0, onclick: () => this.turnTo(page - 1) }, 'Previous'),
      make('button', { disabled: first + rows.length === total, onclick: () => this.turnTo(page + 1) }, 'Next')]);
  }

  heading(column) {
    const isSorted = column === this.order;
    const onclick = () => this.change({ order: column, isDescending: isSorted ? !this.isDescending : column.kind === 'number' });
    return make(`th.${column.kind}`, { ariaSort: isSorted ? (this.isDescending ? 'descending' : 'ascending') : null },
      make('button', { onclick }, column.title));
  }

  line(row) {
    const line = make('tr', {}, this.columns.map(column => make(`td.${column.kind}`, {}, column.show(row))));
    if (!this.detail) return line;
    const toggle = () => {
      const isOpen = line.ariaExpanded === 'true';
      line.ariaExpanded = String(!isOpen);
      if (isOpen) line.nextSibling.remove();
      else line.after(make('tr.detail', {}, make('td', { colSpan: this.columns.length }, this.detail(row))));
    };
    return Object.assign(line, {
      className: 'opens', tabIndex: 0, ariaExpanded: 'false', onclick: toggle,
      onkeydown: event => { if (event.key === 'Enter') toggle(); },
    });
  }
}

// ---- One function

function costsOf(code) {
  const worst = code.worst > Math.ceil(code.cycles) ? ` (${code.worst} at worst)` : '';
  return [
    code.cycles > 0 && `${counted(code.cycles, 'cycles')} modelled${worst}`,
    code.calls > 0 && `${amount(code.measured)} measured`,
    counted(code.bytes, 'bytes'), counted(code.instructions, 'instructions'),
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

/** Each side is a title and its code. With only one, there is no alignment. */
function listings(sides, alignment) {
  const cell = (line, mark) => make(line && mark ? `td.${mark}` : 'td', {}, line && make('div.line', {},
    make('span', { title: 'cycles' }, line.cycles > 0 && String(line.cycles)), make('span', {}, line.text), make('span', {}, line.note)));
  const [left, right] = sides.map(([, code]) => code.lines());
  const rows = right ? pairLines(left, right, alignment).map(([a, b, differs]) => [cell(a, differs && 'gone'), cell(b, differs && 'new')])
    : left.map(line => cell(line));
  return make('table.listing', {},
    make('tr', {}, sides.map(([title, code]) => make('th', {}, title, make('span.faint', {}, costsOf(code))))),
    rows.map(cells => make('tr', {}, cells)));
}

const textOf = pieces => pieces.map(piece => piece.text).join('').replace(/\n{3,}/g, '\n\n').trim();
/** The file without the functions that this one does not need. */
const reproducerOf = fn => textOf(fn.source.filter((piece, i) => !piece.isFunction || fn.pieces.length === 0 || fn.pieces.includes(i)));

function bugReport(fn) {
  const { setup } = fn;
  const block = (language, text) => {
    const fence = '`'.repeat(Math.max(2, greatest(text.match(/`+/g) ?? [], run => run.length)) + 1);
    return `${fence}${language}\n${text}\n${fence}`;
  };
  const assembly = code => block('asm', code.lines().map(({ text }) => (text.endsWith(':') ? '' : '\t') + text).join('\n'));
  return [
    `Missed optimization in ${fn.name} on ${setup.target} ${setup.flags}`.trim(),
    fn.command ? `Compiler: ${setup.compiler_version}\nFlags: ${fn.command}\nSource: ${fn.input}` : `Input: ${fn.input}`,
    fn.source.length > 0 && block('c', reproducerOf(fn)),
    `Got (${costsOf(fn.code)}):`, assembly(fn.code),
    `Wanted (${costsOf(fn.rewrite)}):`, assembly(fn.rewrite),
    `whittle ${data.whittle.join(', ')} proved the two equivalent, by ${fn.remark}. Cycles are from its model of the ${fn.core}.`,
  ].filter(Boolean).join('\n\n') + '\n';
}

function bugReporter(fn) {
  const text = make('pre.bug', { hidden: true }, bugReport(fn));
  const outcome = make('span.faint');
  const onclick = async () => {
    text.hidden = false;
    getSelection().selectAllChildren(text);
    try {
      await navigator.clipboard.writeText(text.textContent);
      fill(outcome, 'Copied.');
    } catch {
      fill(outcome, 'The browser keeps this page from the clipboard. The text is selected below.');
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
    unchanged: 'whittle found nothing better.',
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

function functionDetail(fn) {
  const best = fn.bestVersion();
  const source = textOf(fn.pieces.length > 0 ? [fn.source[fn.pieces[0]]] : fn.source);
  return [
    source && make('pre.source', {}, source),
    listings([[author(fn.setup), fn.code], fn.rewrite && ['whittle', fn.rewrite]].filter(Boolean), fn.alignment),
    best.of !== fn && make('details', {}, make('summary', {}, `The best known comes from ${authorOf(best)}`), listings([[authorOf(best), best.code]])),
    make('div.findings', {},
      make('div', {}, make('h3', {}, 'What is known'), make('ul', {}, findingsOn(fn)),
        make('p.faint', {}, make('code', {}, `${fn.command} ${fn.input}`)), fn.rewrite && bugReporter(fn)),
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
      const targets = distinct(own.map(fn => fn.setup.target));
      return own.length > 0 && tile(`+${percent(gap)}`, `${kUnits[chosen.goal]} over the best known, for ${name.replace(' -', '\u00a0\u2011')} on ` +
        (targets.length > 1 ? `${targets.length} targets` : targets[0]), hueOf(own[0].setup.compiler));
    }),
    data.effort.some(Boolean) && tile(amount(sum(setups, setup => setup.changed)), `of ${counted(functions.length, 'functions')} have a better version that is proved equivalent`),
    slots > 0 && tile(amount(sum(setups, setup => setup.empty_slots)), `of ${amount(slots)} delay slots are empty, and ${amount(sum(setups, setup => setup.empty_slots_after))} after whittle`),
    veneers > 0 && tile(amount(veneers), 'calls go through an interworking veneer'));
}

function showChart(setups, functions) {
  const widest = greatest(setups, setup => setup.gap) || 1;
  const cores = new Map(functions.map(fn => [fn.setup.target, fn.core]));
  fill(element('chart-note'), `How many more ${kUnits[chosen.goal]} each compiler's code takes, as a geometric mean. ` +
    'The solid part is what whittle\'s proved rewrites of that code win back; the pale part takes another compiler or other flags.');
  fill(element('chart'), distinct(setups.map(setup => setup.target)).map(target => make('div', {},
    make('h3', {}, target, make('span.faint', {}, cores.get(target))),
    make('div.bars', {}, setups.filter(setup => setup.target === target).map(setup => {
      const left = Math.min(setup.gap, Math.max(0, (1 + setup.gap) * (1 - setup.saving) - 1));
      return [make('span', {}, author(setup)), bar(setup.compiler, [(setup.gap - left) / widest, left / widest], `+${percent(setup.gap)}`,
        `${setup.at_best} of ${setup.functions} functions are at the best known`)];
    })))));
}

/** The mnemonics that go in one case of a miss, and those that come. */
const patternOf = ({ got, wanted }) => [
  got && make('del', {}, make('code', {}, got)), got && wanted && ' \u2192 ', wanted && make('ins', {}, make('code', {}, wanted))];

function missDetail(miss) {
  const cases = make('div');
  new Grid(cases, {
    rows: miss.cases, pageSize: 8, detail: one => functionDetail(one.of),
    columns: [
      nameColumn('Function', one => one.of.name), wordColumn('Target', one => one.of.setup.target), wordColumn('Flags', one => one.of.setup.flags),
      textColumn('Goes, and comes', one => `${one.got} ${one.wanted}`, patternOf), numberColumn('Cost', one => one.cost),
    ],
  });
  return [functionDetail(miss.cases[0].of), miss.cases.length > 1 && [make('h3', {}, 'All cases'), cases]];
}

function showMisses() {
  const rows = data.misses.map(miss => ({ ...miss, cases: miss.cases.filter(({ of }) => isChosen(of.setup)) }))
    .filter(miss => miss.cases.length > 0).map(miss => ({ ...miss, cost: sum(miss.cases, one => one.cost) }));
  const most = greatest(rows, miss => miss.cost);
  const targetsOf = miss => distinct(miss.cases.map(({ of }) => of.setup.target));
  const costTitle = { speed: 'Modelled cycles lost', size: 'Bytes lost', length: 'Instructions lost' }[chosen.goal];
  new Grid(element('miss-table'), {
    rows, sortBy: costTitle, pageSize: 12, detail: missDetail,
    columns: [
      textColumn('Miss', miss => miss.title),
      wordColumn('Compiler', miss => compilerName(miss.compiler)),
      textColumn('Example', miss => distinct(miss.cases.map(one => `${one.of.name} ${one.got} ${one.wanted}`)).join(' '),
        ({ cases: [one] }) => [make('code', {}, `${one.of.name} `), patternOf(one)]),
      wordColumn('Targets', miss => targetsOf(miss).join(' '), miss => (targetsOf(miss).length > 1 ? counted(targetsOf(miss).length, 'targets') : targetsOf(miss)[0])),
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
  new Grid(element('setup-table'), {
    rows: setups, pageSize: 40,
    columns: [
      wordColumn('Target', setup => setup.target), wordColumn('Compiler', author),
      numberColumn('Functions', setup => setup.functions), numberColumn('At the best', setup => setup.at_best),
      wordColumn('Near to far', setup => String(setup.functions - setup.at_best), setup => spreadOf(setup, functions)),
      numberColumn('Above the best', setup => setup.gap, setup => `+${percent(setup.gap)}`),
      numberColumn('Rewritten', setup => setup.changed), numberColumn('Left alone', setup => setup.skipped),
      numberColumn('whittle saves', setup => setup.saving, setup => percent(setup.saving)),
      numberColumn('Empty delay slots', setup => setup.empty_slots, setup => setup.slots > 0 && `${setup.empty_slots} of ${setup.slots}`),
      setups.some(setup => setup.veneers > 0) && numberColumn('Veneers', setup => setup.veneers),
    ],
  });
}

function showFunctions(functions) {
  const unit = kUnits[chosen.goal];
  const figure = (value, fn) => (value > 0 ? amount(value) + (fn.isMeasured || chosen.goal !== 'speed' ? '' : '*') : '');
  const statusOf = fn => (fn.resultsDiffer ? 'results differ' : { changed: 'rewritten', skipped: 'left alone' }[fn.status] ?? fn.status);
  new Grid(element('function-table'), {
    rows: functions, sortBy: 'Above the best', pageSize: 25, detail: functionDetail,
    columns: [
      nameColumn('Function', fn => fn.name), textColumn('Input', fn => fn.input),
      wordColumn('Target', fn => fn.setup.target), wordColumn('Compiler', fn => author(fn.setup)),
      numberColumn(`Its ${unit}${chosen.goal === 'speed' ? ' (*\u00a0modelled)' : ''}`, fn => fn.cost, fn => figure(fn.cost, fn)),
      numberColumn('After whittle', fn => fn.improved, fn => fn.rewrite && figure(fn.improved, fn)),
      numberColumn('Best known', fn => fn.best, fn => figure(fn.best, fn)),
      numberColumn('Above the best', fn => fn.gap, fn => fn.gap > 0 && `+${percent(fn.gap)}`),
      functions.some(fn => fn.code.emptySlots > 0) && numberColumn('Empty slots', fn => fn.code.emptySlots, fn => fn.code.emptySlots > 0 && String(fn.code.emptySlots)),
      functions.some(fn => fn.veneers > 0) && numberColumn('Veneers', fn => fn.veneers),
      wordColumn('Status', statusOf, fn => make(fn.resultsDiffer ? 'span.bad' : 'span', {}, statusOf(fn))),
    ],
  });
}

function showProblems() {
  new Grid(element('problem-table'), {
    rows: data.problems.filter(isInScope).sort((a, b) => (a.kind === 'not run') - (b.kind === 'not run')), pageSize: 10,
    columns: [
      wordColumn('Kind', problem => problem.kind), textColumn('Input', problem => problem.input),
      nameColumn('Function', problem => problem.function), wordColumn('Target', problem => problem.target),
      wordColumn('Compiler', author), textColumn('Message', problem => problem.message),
    ],
  });
}

function showComparison({ setups, changes }) {
  const sideOf = pair => pair.after ?? pair.before;
  const side = (title, key) => textColumn(title, pair => (pair[key] ? `${author(pair[key])} ${pair[key].compiler_version}` : 'none'),
    pair => (pair[key] ? [author(pair[key]), make('div.faint', {}, pair[key].compiler_version)] : 'none'));
  const cost = (title, key) => numberColumn(title, change => change[key] ?? 0, change => change[key] > 0 && counted(change[key], kUnits[change.goal]));
  const growthOf = change => (change.before && change.after ? change.new_cost / change.old_cost - 1 : 0);
  new Grid(element('pair-table'), {
    rows: setups.filter(pair => isInScope(sideOf(pair))), sortBy: 'Change', pageSize: 25,
    columns: [
      wordColumn('Target', pair => sideOf(pair).target), wordColumn('Cost', pair => kUnits[sideOf(pair).goal]), side('Before', 'before'), side('Now', 'after'),
      numberColumn('Change', pair => pair.growth, pair => growth(pair.growth)),
      ...['Compared', 'Won', 'Lost', 'Came', 'Went'].map(title => numberColumn(title, pair => pair[title.toLowerCase()])),
    ],
  });
  new Grid(element('change-table'), {
    rows: changes.filter(isInScope), sortBy: 'Change', pageSize: 15,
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
  fill(element('goals'), goals.map(goal => make('button', {
    ariaPressed: String(goal === chosen.goal), onclick: () => choose({ goal }),
  }, `${goal[0].toUpperCase()}${goal.slice(1)} (${kUnits[goal]})`)));
  if (data.against) showComparison(data.against);
  showTiles(setups, functions);
  showChart(setups, functions);
  showMisses();
  showSetups(setups, functions);
  showFunctions(functions);
  showProblems();
}

function choose(choice) {
  Object.assign(chosen, choice);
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
  const targets = distinct(data.setups.map(setup => setup.target));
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
  element('against').hidden = !data.against;
  element('misses').hidden = data.misses.length === 0;
  element('problems').hidden = data.problems.length === 0;
  fill(element('links'), [...document.querySelectorAll('section:not([hidden])')].map(({ id }) =>
    make('a', { href: `#${id}` }, id[0].toUpperCase() + id.slice(1))));
}

showAlerts();
showFrame();
showChosen();
