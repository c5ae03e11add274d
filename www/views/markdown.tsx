import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import type { ComponentChildren, JSX } from "preact";
import { useMemo } from "preact/hooks";
import remend from "remend";

// The lexer's time grows with the square of these, so past one a message is shown as it was written.
const MAX_MARKDOWN_CHARS = 20_000;
const MAX_MARKS_IN_BLOCK = 1000;
const MAX_CELLS_IN_BLOCK = 10_000;
const MAX_NESTING = 24;
const SAFE_LINK = /^(https?:\/\/|mailto:)/i;

/**
 * Markdown as elements. No HTML is ever parsed and no image is ever loaded. marked's own renderer gives a
 * string of HTML, which would need a sanitiser, so only its lexer is used.
 */
export function Markdown({ text, streaming }: { text: string; streaming?: boolean }): JSX.Element {
  return useMemo(
    () => <div class={streaming ? "prose streaming" : "prose"}>{parse(text, streaming)}</div>,
    [text, streaming],
  );
}

function isTooDense(block: string): boolean {
  const lines = block.split("\n");
  const columns = lines.reduce((most, line) => Math.max(most, line.split("|").length), 0);
  return columns * lines.length > MAX_CELLS_IN_BLOCK || block.split(/[*_~]/).length > MAX_MARKS_IN_BLOCK;
}

function parse(text: string, streaming = false): ComponentChildren {
  const plain = <p class="plain">{text}</p>;
  if (text.length > MAX_MARKDOWN_CHARS || text.split("\n\n").some(isTooDense)) return plain;
  try {
    return elements(Lexer.lex(streaming ? remend(text) : text), 0);
  } catch {
    // Thousands of nested quotes overflow the lexer's stack.
    return plain;
  }
}

function elements(tokens: Token[] | undefined, depth: number): ComponentChildren {
  return tokens?.map((token) => (depth > MAX_NESTING ? token.raw : element(token as MarkedToken, depth + 1)));
}

function element(token: MarkedToken, depth: number): ComponentChildren {
  const inner = "tokens" in token ? elements(token.tokens, depth) : undefined;
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "paragraph":
      return <p>{inner}</p>;
    case "heading":
      // A model's headings are no part of the page's outline.
      return <p class="heading">{inner}</p>;
    case "blockquote":
      return <blockquote>{inner}</blockquote>;
    case "code":
      return <pre>{token.text}</pre>;
    case "list": {
      const items = elements(token.items, depth);
      return token.ordered ? <ol start={token.start || 1}>{items}</ol> : <ul>{items}</ul>;
    }
    case "list_item":
      return <li>{inner}</li>;
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "table":
      return table(token, depth);
    case "hr":
      return <hr />;
    case "br":
      return <br />;
    case "strong":
      return <strong>{inner}</strong>;
    case "em":
      return <em>{inner}</em>;
    case "del":
      return <del>{inner}</del>;
    case "codespan":
      return <code>{token.text}</code>;
    case "link":
      return link(token.href, inner);
    case "image":
      return link(token.href, `[image: ${token.text || "no description"}]`);
    case "text":
    case "escape":
      return inner ?? token.text;
    default:
      return token.raw;
  }
}

function link(href: string, label: ComponentChildren): ComponentChildren {
  if (!SAFE_LINK.test(href)) return label;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {label}
    </a>
  );
}

function table({ header, rows }: Tokens.Table, depth: number): JSX.Element {
  return (
    <table>
      <thead>
        <tr>
          {header.map((cell, column) => (
            <th key={column}>{elements(cell.tokens, depth)}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row, index) => (
          <tr key={index}>
            {row.map((cell, column) => (
              <td key={column}>{elements(cell.tokens, depth)}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
