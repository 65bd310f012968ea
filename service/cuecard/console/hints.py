"""How the console words errors, by their code."""

from cuecard.errors import Hints

_AS_TYPED = "To keep braces as typed, put {{% raw %}} before them and {{% endraw %}} after."
# What is wrong with the text of a prompt, snippet or document.
TEXT_HINTS: Hints = {
    "bad_name": "{reason}",
    "columns_clash": "The columns {first} and {second} cannot both become the same thing. Change one below",
    "file_problems": "The text has {count}",
    "include_cycle": "Snippets include each other in a circle: {cycle}.",
    "includes_too_deep": "Snippets are nested over the limit of {limit} deep.",
    "may_have_left": "{message}. Choose below what it means",
    "media_not_embedded": "An image or a sound has to be written into this line as a data: address.",
    "missing_document": "There is no document {name} that everyone who gets this can see.",
    "missing_partial": "There is no snippet {name} that everyone who gets this can see.",
    "name_of_another_kind": "Only a snippet's name starts with _, and only a document's name has a dot.",
    "no_attribute": "Nobody has the detail {name} any more",
    "no_header": "{message}. Title one Email",
    "not_a_partial": "{name} cannot be included. A snippet's name starts with _.",
    "partial_extension": "A snippet's name has no ending. Write {name}.",
    "partial_turns": "A snippet is text inside one message, so it cannot start another.",
    "unknown_field": "{field} is not a field that belongs here.{hint}",
}

HINTS: Hints = {
    **TEXT_HINTS,
    "archived": "{message}. Restore it first",
    "audience_needed": "{message}. Choose one",
    "cannot_release": "{message}. Keep it for yourself, or suggest it",
    "changed_since": "{message}. Reload the page",
    "email_taken": "{email} already has an account here",
    "last_admin": "That would leave your organisation with no admin. Make someone else an admin first",
    "no_email_column": "{message}. Choose Email for one below",
    "no_team": "There is no team {team} any more. It may have been renamed",
    "no_user": "There is nobody here with the email {email}",
    "no_user_turn": "It ends with the assistant's reply, which leaves the model nothing to answer",
    "not_a_role": "{message}. For job titles, choose another meaning for the column",
    "plan_changed": "{message}. Preview it again",
    "private_archived": "{message}. Restore it first",
    "proposal_state": "{message}, so nothing was done. Reload the page",
    "python_prompt": "{message}. Run it in your app",
    "stale": (
        "Nothing was done, because this has changed since you opened it. "
        "Reload the page, after copying anything that you typed"
    ),
    "states_disagree": "{message}. Leave one of the columns out",
    "unknown_state": "{message}, or choose another meaning for the column",
}

# In the editor's form, which has questions in place of arguments and shows no front matter.
FORM_HINTS: Hints = {
    **HINTS,
    "argument_name": (
        "{name} cannot be a question's name. Use a word or two in the letters a to z, such as topic, "
        "and put the rest under What to ask."
    ),
    "argument_reserved": "A question named {name} would hide the built-in {name}. Rename it.",
    "argument_twice": "There are two questions named {name}. Keep one.",
    "argument_unnamed": "Each question needs a name.",
    "no_choices": "A question that takes a list or JSON cannot have choices.",
    "no_text": "The prompt has no text.",
    "public_reads_user": "A public prompt has no known reader. Narrow who gets it, or ask a question.",
    "several_names": "Only one name fits between {{{{ and }}}}. The Insert buttons spell it for you.",
    "syntax": f"Syntax error: {{detail}}. {_AS_TYPED}",
    "too_many_arguments": "A prompt can ask at most {limit} questions.",
    "unknown_variable": "There is no question named {name}.{hint}",
}

# On the Import page, beside one file.
IMPORT_HINTS: Hints = {
    **HINTS,
    "archived": "{message}. Give this another name, or restore that one first",
    "no_team": "{message}",
    "private_archived": "{message}. Give this another name, or restore that one first",
    "unknown_format": "Its format is not known from its name. Choose one under What they are",
}
