"""The Bot API methods that change what a chat shows. `_sendMessage` serves sendMessage, and so on."""

import time
from dataclasses import replace
from functools import partialmethod

from tests.rig import limits
from tests.rig.chats import BOT, GROUP, OWNER, Chats, Shown, Upload, message_json, user_json
from tests.rig.limits import require


def buttons_of(parameters):
    buttons = [button for row in parameters.get("reply_markup", {}).get("inline_keyboard", []) for button in row]
    limits.check_buttons(buttons)
    return buttons


def text_of(parameters, *, caption=False):
    require("parse_mode" not in parameters, "this simulator takes entities, not parse_mode")
    text = parameters.get("caption" if caption else "text", "")
    entities = parameters.get("caption_entities" if caption else "entities", [])
    limits.check_text(text, entities, caption=caption)
    return {"text": text, "entities": entities}


class Methods(Chats):
    def __init__(self):
        super().__init__()
        self.me = BOT | {"has_topics_enabled": True, "can_join_groups": True, "can_read_all_group_messages": True}
        self.flood_limits = False
        self._flood = limits.FloodLimits()

    def _new(self, method, parameters, **content):
        chat, thread = parameters["chat_id"], parameters.get("message_thread_id")
        require(thread != 1, "message thread not found")
        reply = parameters.get("reply_parameters", {})
        target = reply.get("message_id") or parameters.get("reply_to_message_id")
        if target and target not in self.said and target not in self.messages:
            require(reply.get("allow_sending_without_reply"), "message to be replied not found")
            target = None
        content |= {"silent": parameters.get("disable_notification", False), "buttons": buttons_of(parameters)}
        return Shown(method, chat, thread, reply_to=target, parameters=parameters, **content)

    def _show(self, shown):
        if self.flood_limits:
            self._flood.spend(shown.chat)
        shown = replace(shown, message_id=shown.message_id or next(self._ids), at=time.monotonic())
        self.shown.append(shown)
        self.live.pop(shown.message_id, None)
        (self.live if shown.preview else self.messages)[shown.message_id] = shown
        return message_json(shown)

    def _existing(self, parameters, verb):
        shown = self.messages.get(parameters["message_id"]) or self.live.get(parameters["message_id"])
        require(shown and shown.chat == parameters["chat_id"], f"message to {verb} not found")
        return shown

    def _change(self, method, parameters, **content):
        old = self._existing(parameters, "edit")
        new = replace(old, method=method, parameters=parameters, buttons=buttons_of(parameters), **content)
        differs = (new.text, new.entities, new.buttons) != (old.text, old.entities, old.buttons)
        require(differs, "message is not modified: specified new message content and reply markup are exactly the same")
        return self._show(new)

    def _with_file(self, method, kind, parameters):
        source = parameters[kind]
        if isinstance(source, str):
            source = parameters.get(source.removeprefix("attach://")) or Upload(source, self.files.get(source))
        require(source.data is not None, "wrong file identifier/HTTP URL specified")
        limits.check_upload(kind, source.data)
        media = self.photo(source.data) if kind == "photo" else {kind: self.file(source.data, duration=1)}
        if kind == "document":
            media = self.document(*source)
        return self._new(method, parameters, uploads=[source], media=media, **text_of(parameters, caption=True))

    def _send_file(self, kind, parameters):
        return self._show(self._with_file(f"send{kind.title()}", kind, parameters))

    _sendDocument = partialmethod(_send_file, "document")
    _sendPhoto = partialmethod(_send_file, "photo")
    _sendVoice = partialmethod(_send_file, "voice")
    _sendAudio = partialmethod(_send_file, "audio")

    def _sendMediaGroup(self, parameters):
        require(2 <= len(parameters["media"]) <= 10, "an album takes 2 to 10 items")
        items = [parameters | item | {item["type"]: item["media"]} for item in parameters["media"]]
        album = [self._with_file("sendMediaGroup", item["type"], item) for item in items]
        return [self._show(shown) for shown in album]

    def _sendMessage(self, parameters):
        require(parameters.get("text", "").strip(), "message text is empty")
        return self._show(self._new("sendMessage", parameters, **text_of(parameters)))

    def _editMessageText(self, parameters):
        require(parameters.get("text", "").strip(), "message text is empty")
        require(not self._existing(parameters, "edit").media, "there is no text in the message to edit")
        return self._change("editMessageText", parameters, **text_of(parameters))

    def _editMessageCaption(self, parameters):
        require(self._existing(parameters, "edit").media, "there is no caption in the message to edit")
        return self._change("editMessageCaption", parameters, **text_of(parameters, caption=True))

    def _editMessageReplyMarkup(self, parameters):
        return self._change("editMessageReplyMarkup", parameters)

    def _deleteMessage(self, parameters):
        if not self.said.pop(parameters["message_id"], None):
            shown = self._existing(parameters, "delete")
            if not self.live.pop(shown.message_id, None):
                self.deleted.append(self.messages.pop(shown.message_id))
        return True

    def _sendChatAction(self, parameters):
        self.actions.append(parameters)
        return True

    def _answerCallbackQuery(self, parameters):
        query, text = parameters["callback_query_id"], parameters.get("text", "")
        require(query not in self.callback_answers, "query is too old and response timeout expired")
        require(len(text) <= 200, "MESSAGE_TOO_LONG")
        self.callback_answers[query] = text
        return True

    def _setMyCommands(self, parameters):
        limits.check_commands(parameters["commands"])
        self.menu = parameters["commands"]
        return True

    def _getMyCommands(self, parameters):
        return self.menu

    def _getMe(self, parameters):
        return self.me

    def _getChatMember(self, parameters):
        status = "creator" if (parameters["chat_id"], parameters["user_id"]) == (GROUP, OWNER) else "member"
        return {"status": status, "user": user_json(parameters["user_id"])}

    def _getFile(self, parameters):
        file_id = parameters["file_id"]
        require(file_id in self.files, "invalid file_id")
        require(len(self.files[file_id]) <= 20 * limits.MEGABYTE, "file is too big")
        file = {"file_id": file_id, "file_unique_id": f"unique-{file_id}", "file_size": len(self.files[file_id])}
        return file | {"file_path": f"files/{file_id}"}

    def _createForumTopic(self, parameters):
        thread = next(self._ids)
        self._editForumTopic(parameters | {"message_thread_id": thread})
        return {"message_thread_id": thread, "name": parameters["name"], "icon_color": 7322096}

    def _editForumTopic(self, parameters):
        require(1 <= len(parameters["name"]) <= 128, "TOPIC_TITLE_INVALID")
        self.topics[parameters["message_thread_id"]] = parameters["name"]
        return True

    def _accept(self, parameters):
        """For methods whose only trace is their entry in `calls`."""
        return True

    _setMessageReaction = _pinChatMessage = _unpinChatMessage = _leaveChat = _logOut = _accept
    _deleteMyCommands = _setChatMenuButton = _setMyDescription = _setMyShortDescription = _accept
    _closeForumTopic = _reopenForumTopic = _deleteForumTopic = _accept
