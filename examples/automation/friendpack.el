;;; friendpack.el --- Snapshot a project's context from Emacs  -*- lexical-binding: t -*-

;;; Commentary:
;; M-x friendpack-snapshot saves the whole project.  Saving a file under .friend/ saves the
;; context alone, in the background, and only if it has changed.

;;; Code:

(defun friendpack-snapshot (label)
  "Save the current project with its context, under LABEL."
  (interactive "sLabel: ")
  (with-temp-buffer
    (call-process "friendpack" nil t nil "snapshot" "--" label)
    (message "%s" (string-trim (buffer-string)))))

(defun friendpack-snapshot-context ()
  "Save the context if the current buffer is part of it."
  (when (string-match-p "/\\.friend/" (or buffer-file-name ""))
    (start-process "friendpack" "*friendpack*"
                   "friendpack" "snapshot" "--context-only" "--if-changed" "-q")))

(add-hook 'after-save-hook #'friendpack-snapshot-context)

(provide 'friendpack)
;;; friendpack.el ends here
